"""Pimas, Rexha, Kröll and Kern (2016): a forest on documents' concreteness and sentiment."""
