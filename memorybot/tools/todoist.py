"""Todoist's API v1 through its own SDK, with failures that name their cause. Nothing is ever sent twice."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from typing import TYPE_CHECKING

from memorybot.errors import SettingsError, ToolError, missing_extra
from memorybot.text import one_line

if TYPE_CHECKING:
    from todoist_api_python import models
    from todoist_api_python.api import TodoistAPI

_URL = "https://api.todoist.com"
_PAGE_SIZE = 200
_MOST_PAGES = 100


@dataclass(frozen=True)
class Task:
    id: str
    title: str
    day: date | None
    due: str  # for people, in local time
    is_recurring: bool

    @property
    def is_overdue(self) -> bool:
        return self.day is not None and self.day < date.today()

    def __str__(self) -> str:
        return f'"{one_line(self.title, 80)}" ({self.due})'


class Todoist:
    def __init__(self, token: str) -> None:
        self._token = token

    def tasks(self, query: str = "") -> list[Task]:
        """All open tasks, or those of a filter. A filter has a syntax, so it never holds the user's text."""
        with self._api() as api:
            pages = api.filter_tasks(query=query, limit=_PAGE_SIZE) if query else api.get_tasks(limit=_PAGE_SIZE)
            return _all_of(pages)

    def add(self, title: str, when: str) -> Task:
        with self._api(writes=True) as api:
            return _task(api.add_task(title, due_string=when or None))

    def move(self, task: Task, when: str) -> Task:
        with self._api(writes=True) as api:
            return _task(api.update_task(task.id, due_string=when or "no date"))

    def complete(self, task: Task) -> None:
        with self._api(writes=True) as api:
            api.complete_task(task.id)

    @contextmanager
    def _api(self, *, writes: bool = False) -> Iterator["TodoistAPI"]:
        import httpx
        from socksio import SOCKSError

        from memorybot.network import connection_error, make_client
        from memorybot.tools.todoist_client import Client

        try:
            from dataclass_wizard.errors import JSONWizardError
            from todoist_api_python.api import TodoistAPI
        except ImportError:
            raise missing_extra("The calendar", "calendar") from None
        if not (self._token.isascii() and self._token.isalnum()):
            raise SettingsError("TODOIST_API_TOKEN holds a character that no token has.", "Copy it again.")
        unsure = "It may have been done all the same: look at /agenda before you ask again."
        hint = unsure if writes else "Try again later."
        client = make_client(Client, _URL, ToolError)
        try:
            with TodoistAPI(self._token, client=client) as api:
                yield api
        except httpx.HTTPStatusError as error:
            raise _refusal(error.response.status_code, writes, hint) from None
        except (httpx.ConnectError, httpx.ProxyError, SOCKSError) as error:
            failed = ToolError("The connection to Todoist failed.", "Check the network and try again.")
            raise connection_error(error, _URL, ToolError) or failed from None
        except httpx.HTTPError:
            raise ToolError("Todoist did not answer.", hint) from None
        except (JSONWizardError, TypeError, ValueError):
            raise ToolError("Todoist sent a reply that cannot be read.", hint) from None


def _refusal(status: int, writes: bool, hint: str) -> ToolError:
    if status in (401, 403):
        return ToolError("Todoist rejected the token.", "Correct TODOIST_API_TOKEN.")
    if status == 404:
        return ToolError("Todoist no longer has that task.", "/agenda shows what there is.")
    if status == 400 and writes:
        return ToolError("Todoist refused it, most likely for its date.", 'Write the date like "next Friday 3pm".')
    if status == 429:
        return ToolError("The rate limit at Todoist is reached.", "Try again later.")
    return ToolError(f"Todoist failed (HTTP {status}).", hint)


def _all_of(pages: Iterable[list["models.Task"]]) -> list[Task]:
    found = list(islice(pages, _MOST_PAGES + 1))
    if len(found) > _MOST_PAGES:
        raise ToolError(f"Todoist has more than {_MOST_PAGES} pages of such tasks.", "Ask for fewer days.")
    return [_task(task) for page in found for task in page]


def _task(task: "models.Task") -> Task:
    if task.due is None:
        return Task(task.id, task.content, None, "no date", False)
    when: date = task.due.date
    if isinstance(when, datetime):
        local = when.astimezone()  # one without a zone is local already
        day, due = local.date(), f"{local:%Y-%m-%d %a %H:%M}"
    else:
        day, due = when, f"{when:%Y-%m-%d %a}"
    return Task(task.id, task.content, day, due + ", recurring" * task.due.is_recurring, task.due.is_recurring)
