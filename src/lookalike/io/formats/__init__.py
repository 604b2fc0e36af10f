"""Input formats. To add one, write a module with a `base.Reader` and list it in `registry`."""
