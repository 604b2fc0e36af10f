"""Performance of a method or a model on unseen authors."""
