"""Brings a store into step with the files that it was made from. `run.py` has the steps."""
