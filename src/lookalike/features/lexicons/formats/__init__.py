"""Lexicon parsers. Stored checksums depend on their table names, columns and row order."""
