"""Conversion between files or data frames, corpora and output tables."""
