"""Context stores: the documents of each project."""
