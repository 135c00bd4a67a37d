"""A turn: gather the context, fit it to the budget, stream the answer, record it."""
