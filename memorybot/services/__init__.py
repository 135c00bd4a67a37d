"""The use cases, as plain functions. They know no front end and no chat state."""
