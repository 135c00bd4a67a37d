"""The HTTP service and the browser page. Each needs an extra."""
