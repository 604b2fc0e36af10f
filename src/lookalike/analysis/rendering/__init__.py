"""HTML templates, chart styling and plain-text formatting shared by all reports."""
