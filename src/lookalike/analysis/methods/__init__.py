"""The methods paragraph of a result, and its references."""
