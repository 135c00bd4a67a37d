"""The SDK's own client on a real pipe, for code that is not asynchronous."""

import os
import sys
from contextlib import contextmanager

import mcp
from anyio.from_thread import start_blocking_portal


class McpClient:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def __call__(self, name, is_error=False, **arguments):
        result = self._portal.call(self.client.call_tool, name, arguments)
        (content,) = result.content
        assert result.is_error == is_error, content.text
        return content.text


@contextmanager
def connect(*flags, name="test-client"):
    arguments = ["-m", "memorybot", "mcp", *flags]
    server = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    client = mcp.Client(server, client_info=mcp.types.Implementation(name=name, version="1"))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield McpClient(portal, client)
