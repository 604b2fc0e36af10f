"""The model file: its zip container, its manifest, and migration from format 1."""
