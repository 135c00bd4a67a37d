"""The HTTP service, `memorybot serve`. It needs the extra `serve`."""
