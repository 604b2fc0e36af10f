"""The local web application of `lookalike serve`."""
