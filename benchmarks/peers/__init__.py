"""Baseline programs: what a researcher would use instead, with idiomatic usage."""
