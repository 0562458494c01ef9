"""Opening negotiations and getting their results."""
