"""A loopback web site that records requests, and can redirect, refuse, stall or drip."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Resource:
    body: str | bytes = ""
    type: str = "text/html"
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0  # before the answer; closing the site ends it
    drip: bool = False  # after the body, a space now and then without end


def redirect(target):
    return Resource(status=302, headers={"Location": target})


class Site:
    """`pages` maps a path to HTML, a Resource, or a list of them to send in turn. Any other path is a 404."""

    def __init__(self, pages=None):
        self.pages = dict(pages or {})
        self.requests = []  # paths
        self.headers = []
        self.bodies = []  # of the requests that have one
        self.times = []
        self._closed = threading.Event()
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(ConnectionError):
                    site._answer(self)

            do_HEAD = do_DELETE = do_GET

            def do_POST(self):
                site.bodies.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
                self.do_GET()

            do_PUT = do_POST

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, handler):
        self.requests.append(handler.path)
        self.headers.append(handler.headers)
        self.times.append(time.monotonic())
        page = self.pages.get(handler.path, Resource("<p>There is no such page.</p>", status=404))
        if isinstance(page, list):
            page = page.pop(0) if len(page) > 1 else page[0]
        page = page if isinstance(page, Resource) else Resource(page)
        self._closed.wait(page.delay)
        handler.send_response(page.status)
        for name, value in {"Content-Type": page.type, **page.headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        if handler.command == "HEAD":
            return
        handler.wfile.write(page.body.encode() if isinstance(page.body, str) else page.body)
        while page.drip and not self._closed.wait(0.02):
            handler.wfile.write(b" ")
