"""Regular expressions that kernels match against packed strings.

A Polars query compiles its regex in each thread, and pays a fixed cost per query and per match.
For millions of short strings, or for one short text, those costs exceed the search itself. Here a
pattern becomes a deterministic automaton once per installation, and gives Polars's results.
"""
