"""How long to wait for another program that holds a record, and how the user hears of it.

A wait happens inside a query, where no event can be yielded. So it is logged, and front ends show that as a notice.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from memorybot.storage.sql.database import WRITER_WAIT_SECONDS
from memorybot.text import printable

SILENT_SECONDS = 2  # memorybot's own writers mostly finish sooner
_patience = ContextVar[float]("patience", default=WRITER_WAIT_SECONDS)


def patience() -> float:
    """The seconds to wait for a lock."""
    return _patience.get()


@contextmanager
def waiting_at_most(seconds: float = 0.5) -> Iterator[None]:
    """Give up sooner on locks, for work that can as well be done later."""
    token = _patience.set(seconds)
    try:
        yield
    finally:
        _patience.reset(token)


def announce(what: str) -> None:
    logging.getLogger("memorybot").warning("Waiting for %s.", printable(what))


class Watchdog:
    """Announces a call that takes long, from a thread of its own, for calls that cannot be made in short attempts."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._began: dict[int, float] = {}  # by thread
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def begin(self, *_: object) -> None:
        self._began[threading.get_ident()] = time.monotonic()

    def end(self, *_: object) -> None:
        self._began.pop(threading.get_ident(), None)

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        was_late = False
        while not self._closed.wait(SILENT_SECONDS / 4):
            is_late = any(time.monotonic() - began > SILENT_SECONDS for began in self._began.copy().values())
            if is_late and not was_late:
                announce(self._what)
            was_late = is_late
