"""Shows memorybot's log, which holds what cannot come as an event: that a query waits for another program."""

import logging
import sys
import threading
from collections.abc import Callable

from memorybot.events import Event, Notice


class _Handler(logging.Handler):
    def __init__(self, show: Callable[[Event], None], show_from_thread: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._show = show
        self._show_from_thread = show_from_thread

    def emit(self, record: logging.LogRecord) -> None:
        if threading.current_thread() is threading.main_thread():
            self._show(Notice(record.getMessage()))
        else:
            self._show_from_thread(record.getMessage())


def _to_stderr(text: str) -> None:
    start = "\r" if sys.stderr.isatty() else ""  # over a line of progress
    print(start + text, file=sys.stderr, flush=True)


def show_log(show: Callable[[Event], None], show_from_thread: Callable[[str], None] = _to_stderr) -> None:
    """Show it as notices. A renderer belongs to the main thread, so other threads need a way of their own."""
    logging.getLogger("memorybot").handlers = [_Handler(show, show_from_thread)]
