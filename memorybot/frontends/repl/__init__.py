"""The chat in a terminal: the prompt, completion and the loop."""
