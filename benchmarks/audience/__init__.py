"""Accuracy of `audience`. Run `python -m benchmarks.audience CORPORA_DIRECTORY [PART]...`."""
