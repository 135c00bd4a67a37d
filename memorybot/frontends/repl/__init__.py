"""The chat in a terminal: input, and events rendered as plain or styled text."""
