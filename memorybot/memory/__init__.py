"""Long-term memory: conversations, and recall from them."""
