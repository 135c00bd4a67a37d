"""A progress line on stderr: redrawn in place on a terminal, and written now and then to a pipe."""

import shutil
import sys
import time

from memorybot.events import Progress
from memorybot.frontends.rendering.wording import describe
from memorybot.text import one_line


class ProgressLine:
    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty()
        self._interval = 0.1 if self._in_place else 5.0
        self._first: Progress | None = None
        self._began = self._drawn = 0.0
        self._width = 0

    def show(self, progress: Progress) -> None:
        now = time.monotonic()
        if self._first is None:
            self._drawn = 0 if self._in_place else now
        if self._first is None or (self._first.label, self._first.total) != (progress.label, progress.total):
            self._first, self._began = progress, now
            self._drawn = 0 if self._in_place and not progress.total else self._drawn
        if now - self._drawn < self._interval:
            return
        elapsed = now - self._began
        line = describe(progress, (progress.done - self._first.done) / elapsed if elapsed > 0.3 else 0)
        self._drawn = now
        if self._in_place:
            line = one_line(line, shutil.get_terminal_size().columns - 1)
            print(f"\r{line:<{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = len(line)
        else:
            print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':<{self._width + 2}}\r", end="", file=sys.stderr, flush=True)  # and an echoed ^C
        self._first, self._width = None, 0
