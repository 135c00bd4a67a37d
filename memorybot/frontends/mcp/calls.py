"""Runs a client's call of a tool, and words the result."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from memorybot.background import Background
from memorybot.chat.fences import fenced
from memorybot.errors import MemorybotError, UsageError, describe_os_error
from memorybot.events import Event, Events, Failure, Notice, Progress, Steps, watched
from memorybot.frontends.mcp.tools import REMEMBER, lookup_tool
from memorybot.redaction import without_keys
from memorybot.services.assistants import Assistant
from memorybot.services.lookups.registry import ON_DOCUMENTS, ON_MEMORY
from memorybot.services.watching import Watcher
from memorybot.text import one_line, some_of
from memorybot.workspace import Workspace

_LOOKUPS = {lookup.spec.name: lookup for lookup in (*ON_DOCUMENTS, *ON_MEMORY)}
_WAIT_SECONDS = 20  # for a store's sync. A client gives up on a call after about a minute
_STILL_READING = "New files or conversations are still being read, so the newest may be missing."


class Calls:
    """One server's tools. Creating it starts to take up what is new, as the start of a chat does."""

    def __init__(
        self, workspace: Workspace, store: str | None, log: Callable[[Event], None], *, read_only: bool
    ) -> None:
        self.tools = [*map(lookup_tool, _LOOKUPS.values()), *[REMEMBER] * (not read_only)]
        self._workspace = workspace
        self._assistant = Assistant(workspace, store)
        self._log = log
        self._syncs: dict[str, tuple[Background, float]] = {}  # each store's, and when calls stop waiting for it
        self._lock = threading.Lock()
        with suppress(MemorybotError, OSError):  # each call reports it
            first, _ = self._sync(self._assistant.store())
            Watcher(workspace, self._assistant.store).start(log, lambda: None, first)

    def run(self, name: str, arguments: dict[str, Any], client: str) -> Steps[str]:
        """The result's text. A wrong call raises an error that names its cause."""
        if name not in (names := [tool.name for tool in self.tools]):
            raise UsageError(f"There is no tool {one_line(name, 40)!r}.", f"There are {', '.join(names)}.")
        if name == REMEMBER.name:
            return self._remember(arguments, client)
        return (yield from self._look_up(name, dict(arguments)))

    def _remember(self, arguments: dict[str, Any], client: str) -> str:
        if arguments.keys() != {"text"} or not isinstance(arguments["text"], str):
            raise UsageError("The arguments are wrong.", "remember takes only text, which is a string.")
        fact = self._assistant.remember(arguments["text"], client)
        return f"Remembered, as given by {fact.origin}: {fact}" if fact else "That is already known."

    def _look_up(self, name: str, arguments: dict[str, Any]) -> Steps[str]:
        wanted = arguments.pop("store", None)
        store = self._assistant.store("" if wanted is None else str(wanted).strip())
        notices = [deleted] if not wanted and (deleted := self._assistant.deletion_notice()) else []

        def keep_notice(event: Event) -> bool:
            if isinstance(event, Notice):
                notices.append(one_line(without_keys(event.text), 300))
            return True

        if not (yield from self._wait_for_sync(store)):
            notices.append(_STILL_READING)
        steps = self._assistant.look_up(_LOOKUPS[name], store, json.dumps(arguments, ensure_ascii=False))
        result = yield from watched(steps, keep_notice)
        if name == "list_sources" or (name == "search" and not result.passages):
            others = [one for one in self._assistant.stores() if one != store]
            notices.append(f"This is the store {store}.{f' The others: {some_of(others, 20)}.' if others else ''}")
        return "\n".join([fenced("lookup_result", [result.text()]), *dict.fromkeys(notices)])

    def _wait_for_sync(self, store: str) -> Steps[bool]:
        """Whether the store's first sync has ended. A long one goes on beside the calls."""
        sync, deadline = self._sync(store)
        while not sync.done and time.monotonic() < deadline:
            yield Progress("Syncing")  # at which the call can be cancelled
            time.sleep(0.02)
        return sync.done

    def _sync(self, store: str) -> tuple[Background, float]:
        with self._lock:
            if store not in self._syncs:
                job = self._workspace.run_in_background(self._logged(self._assistant.take_up_changes(store)))
                self._syncs[store] = job, time.monotonic() + _WAIT_SECONDS
            return self._syncs[store]

    def _logged(self, work: Events) -> Events:
        try:
            for event in work:
                if isinstance(event, Progress):
                    yield event
                else:
                    self._log(event)
        except MemorybotError as error:
            self._log(Failure(error))
        except OSError as error:
            self._log(Failure(describe_os_error(error)))
