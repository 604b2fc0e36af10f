"""Quantification: the class prevalences and means of groups of authors, with intervals."""
