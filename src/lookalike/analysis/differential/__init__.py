"""Differential language analysis: which features go with a target, given covariates."""
