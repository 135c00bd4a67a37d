"""Turns sources into passages: one reader for each format, and one splitter."""
