"""The SQL record, which is the truth, and the indexes derived from it."""
