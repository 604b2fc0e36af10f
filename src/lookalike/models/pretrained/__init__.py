"""The ready models that ship with the package, and the prior that they provide."""
