"""The front ends: they read input and render events. Nothing else prints."""
