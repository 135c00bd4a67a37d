"""A SQLite connection that waits for a lock in short attempts. SQLite's own wait is silent, and deaf to Ctrl-C."""

import sqlite3
import time
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Self, TypeVar

from memorybot.interrupts import is_interrupt_deferred
from memorybot.storage.sql import waiting

_ATTEMPT_SECONDS = 0.1
_REPEAT_SECONDS = 1
_last_in_vain = ContextVar[tuple[str, float]]("last_in_vain", default=("", 0))  # what this thread waited for, and when

T = TypeVar("T")


class Connection(sqlite3.Connection):
    """A connection that begins no transaction by itself, and that any thread may use."""

    def __init__(self, path: Path, options: str = "") -> None:
        uri = path.as_uri() + options
        super().__init__(uri, timeout=_ATTEMPT_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        self.path = path

    def cursor(self, factory: Any = None) -> Any:
        return super().cursor(factory or _Cursor)

    def commit(self) -> None:
        _when_unlocked(self.path, super().commit)


class _Cursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> Self:
        connection: Any = self.connection
        return _when_unlocked(connection.path, super().execute, sql, parameters)


class Wait:
    """One wait for another program, of which the user is told once.

    After a long wait that failed or was interrupted, the writes that follow at once do not each wait as long again.
    """

    def __init__(self, what: str) -> None:
        self._what = what
        self._began = time.monotonic()
        self._is_announced = False
        last_what, last_time = _last_in_vain.get()
        self._is_repeat = last_what == what and self._began - last_time < _REPEAT_SECONDS

    def goes_on(self) -> bool:
        """Pause before the next attempt, or return False if the time is up."""
        now, is_interrupted = time.monotonic(), is_interrupt_deferred()
        if now - self._began > waiting.SILENT_SECONDS or is_interrupted:
            _last_in_vain.set((self._what, now))
        if self._is_repeat or is_interrupted or now - self._began >= waiting.patience():
            return False
        if now - self._began > waiting.SILENT_SECONDS and not self._is_announced:
            waiting.announce(f"{self._what} (at most {waiting.patience():g} seconds)")
            self._is_announced = True
        time.sleep(_ATTEMPT_SECONDS / 5)  # an attempt may keep other writers out
        return True

    def succeed(self) -> None:
        _last_in_vain.set(("", 0))


def _when_unlocked(path: Path, call: Callable[..., T], *arguments: object) -> T:
    wait: Wait | None = None
    while True:
        try:
            result = call(*arguments)
        except sqlite3.OperationalError as error:
            code = getattr(error, "sqlite_errorcode", 0)
            if code & 0xFF != sqlite3.SQLITE_BUSY or code == sqlite3.SQLITE_BUSY_SNAPSHOT:  # no wait mends the last
                raise
            wait = wait or Wait(f"another program, or another memorybot, to unlock {path}")
            if not wait.goes_on():
                raise
        else:
            if wait:
                wait.succeed()
            return result
