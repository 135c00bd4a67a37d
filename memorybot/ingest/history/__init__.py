"""Conversations from other programs: one module for each format."""
