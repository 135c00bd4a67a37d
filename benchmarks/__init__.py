"""Benchmarks: each module is one command. docs/manual/benchmarks.md has the figures."""
