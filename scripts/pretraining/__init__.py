"""Training of the ready models. docs/ explains the design."""
