"""Accuracy, speed and memory of lookalike and its peers, as separate processes on equal inputs."""
