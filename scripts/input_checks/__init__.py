"""Training of the packaged data behind the `domain_shift` and `non_personal` checks."""
