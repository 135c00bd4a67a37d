"""The HTTP client that Todoist's SDK is given."""

from typing import Any

import httpx

_USED = ("id", "content", "due")
_TIME = "2000-01-01T00:00:00Z"
_PLACEHOLDERS = {
    **dict.fromkeys(["description", "project_id", "added_by_uid"], ""),
    **dict.fromkeys(["section_id", "parent_id", "labels", "deadline", "duration"]),
    **dict.fromkeys(["responsible_uid", "assigned_by_uid", "completed_at"]),
    "priority": 1,
    "is_collapsed": False,
    "child_order": 0,
    "added_at": _TIME,
    "updated_at": _TIME,
}


class Client(httpx.Client):
    """Replaces the fields of a task that the calendar never reads.

    The SDK is stricter than the service: one task whose `updated_at` is null would make it refuse a whole list.
    """

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        response = super().send(request, **options)
        if not response.is_success or request.url.path.endswith("/close"):
            return response
        body = response.json()
        body = {**body, "results": list(map(_trimmed, body["results"]))} if "results" in body else _trimmed(body)
        return httpx.Response(response.status_code, json=body, request=request)


def _trimmed(task: dict[str, Any]) -> dict[str, Any]:
    return _PLACEHOLDERS | {name: task[name] for name in _USED if name in task}
