"""A turn: gather, fit to the budget, stream, record."""
