"""How long a turn waits for a tool."""

import time
from collections.abc import Callable

from memorybot.background import in_thread
from memorybot.errors import ToolError
from memorybot.events import Progress, Steps, T
from memorybot.tools.steps import Tool


class Stopwatch:
    """Measures the seconds since it was first read."""

    def __init__(self) -> None:
        self._start: float | None = None

    def read(self) -> float:
        now = time.monotonic()
        if self._start is None:
            self._start = now
        return now - self._start


class Deadline:
    """A tool's time limit. It runs from its first check, and may span several waits."""

    def __init__(self, tool: Tool, extra_seconds: int = 0) -> None:
        self._name = tool.name
        self._seconds = tool.deadline + extra_seconds
        self._stopwatch = Stopwatch()

    def check(self, hint: str) -> None:
        if self._stopwatch.read() > self._seconds:
            raise ToolError(f"The {self._name} did not answer within {self._seconds:g} s.", hint)

    def wait_for(self, work: Callable[[], T], hint: str = "Try again later.") -> Steps[T]:
        return in_thread(work, lambda: Progress(f"Asking the {self._name}"), lambda: self.check(hint))
