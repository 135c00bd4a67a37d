"""The read-only lookups on a store and the memory. The chat model and the commands call the same functions."""
