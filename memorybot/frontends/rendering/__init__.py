"""How events look as text, shared by the front ends."""
