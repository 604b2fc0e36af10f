"""Explanations: the contribution of each feature and token to a prediction."""
