"""Cleaning, tokenization, lemmatization and language detection."""
