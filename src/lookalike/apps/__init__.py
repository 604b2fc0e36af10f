"""The applications: argument parsing and presentation."""
