"""The browser page, `memorybot web`. It needs the extra `web`."""
