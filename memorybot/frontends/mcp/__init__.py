"""The Model Context Protocol server, through which other assistants use the memory."""
