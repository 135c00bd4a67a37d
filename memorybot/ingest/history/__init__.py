"""Reads chat histories: one module for each format."""
