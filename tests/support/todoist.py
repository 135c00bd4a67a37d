"""A loopback double of Todoist's API v1."""

import json
import re
import threading
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "0123456789abcdef"
PAGE = 2  # a server may send fewer than it is asked for

_EMPTY = dict.fromkeys("section_id parent_id deadline duration responsible_uid assigned_by_uid completed_at".split())
_USUAL = {"description": "", "project_id": "p", "labels": [], "priority": 1, "is_collapsed": False, "child_order": 1}
_MADE = {"added_by_uid": "u", "added_at": "2025-01-01T00:00:00Z", "updated_at": "2025-01-01T00:00:00Z"}


def day(offset):
    return str(date.today() + timedelta(offset))


class TodoistDouble:
    def __init__(self):
        self.tasks, self.writes = {}, []
        self.status = self.hangs_on = None
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.double = self
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def add(self, content, due=None):
        id = f"id{len(self.tasks)}x"
        due = due and {"date": due, "string": due, "lang": "en", "is_recurring": False, "timezone": None}
        self.tasks[id] = {"id": id, "content": content, "due": due, **_EMPTY, **_USUAL, **_MADE}
        return self.tasks[id]

    def read(self, query):
        if query is None:
            return list(self.tasks.values())
        known = re.fullmatch(r"(?:today|(\d+) days) \| overdue", query)
        end = known and day(int(known[1] or 1))
        return known and [task for task in self.tasks.values() if task["due"] and task["due"]["date"] < end]

    def write(self, path, body):
        self.writes.append((path, body))
        due = {"today": day(0), "tomorrow": day(1), "friday": "2030-01-04", None: ""}.get(body.get("due_string"))
        if due is None:
            return 400, {"error": "Invalid date"}
        if path == "/tasks":
            return 200, self.add(body["content"], due or None)
        if path.endswith("/close"):
            return 204, None
        task = self.tasks[path.split("/")[2]]
        task["due"] = {"date": due, "string": due}
        return 200, task


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        parameters = dict(parse_qsl(urlsplit(self.path).query))
        found, start = self.server.double.read(parameters.get("query")), int(parameters.get("cursor", 0))
        if found is None:
            return self._send(400, {"error_tag": "INVALID_SEARCH_QUERY"})
        cursor = str(start + PAGE) if start + PAGE < len(found) else None
        return self._send(200, {"results": found[start : start + PAGE], "next_cursor": cursor})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self._send(*self.server.double.write(self.path.removeprefix("/api/v1"), body))

    def _send(self, status, value):
        double = self.server.double
        if double.hangs_on == self.command:
            double.closing.wait()
            return
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, value = 401, {"error_tag": "UNAUTHORIZED"}
        self.send_response(double.status or status)
        self.end_headers()
        self.wfile.write(b"" if value is None else json.dumps(value).encode())
