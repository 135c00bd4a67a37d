"""Reads the dates in a text, for documents and memory alike."""
