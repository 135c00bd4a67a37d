"""Hybrid search, the same for documents and memory."""
