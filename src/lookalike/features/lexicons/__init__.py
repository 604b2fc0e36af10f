"""Published lexicons: the catalog, the local store, and the parsers of their formats."""
