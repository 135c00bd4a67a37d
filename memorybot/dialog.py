"""The context stack: the one way in which the bot asks a question and gets its answer."""

import re
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

Matcher = str | re.Pattern[str] | Callable[[str], Any]
Callback = Callable[[Any], Any]
Clock = Callable[[], float]


@dataclass(frozen=True)
class Matched:
    """An input answered a step of the dialog. `result` is what the step's callback returned."""

    result: Any


@dataclass(frozen=True)
class _Step:
    matcher: Callable[[str], Any]
    callback: Callback
    expires: float


class Context:
    """One user's dialog: the steps that input can still answer, oldest first."""

    def __init__(self, lifetime: float = 600, max_steps: int = 20, clock: Clock = time.monotonic) -> None:
        self._lifetime = lifetime
        self._max_steps = max_steps
        self._clock = clock
        self._steps: list[_Step] = []

    def set(self, matcher: Matcher, callback: Callback) -> None:
        """Wait for input that fits `matcher`, then call `callback` with the match.

        A matcher is a function that returns the match or None, or a regular expression. An expression has
        to match the whole input, so that "yesterday" is not a "yes"; as a string it ignores letter case.
        """
        if isinstance(matcher, str):
            matcher = re.compile(matcher, re.IGNORECASE)
        step = _Step(
            matcher.fullmatch if isinstance(matcher, re.Pattern) else matcher,
            callback,
            self._clock() + self._lifetime,
        )
        self._steps = [*self._steps, step][-self._max_steps :]

    def is_set(self) -> bool:
        now = self._clock()
        self._steps = [step for step in self._steps if step.expires > now]
        return bool(self._steps)

    def match(self, text: str) -> Matched | None:
        """Give `text` to the newest step that takes it, and drop the steps after that one.

        The dialog ends when no step takes the text, or when the callback sets no further step.
        """
        steps = self._steps if self.is_set() else []
        for position in reversed(range(len(steps))):
            step = steps[position]
            found = step.matcher(text.strip())
            if found is None or found is False:
                continue
            self._steps = steps[: position + 1]
            try:
                return Matched(step.callback(found))
            finally:
                if self._steps and self._steps[-1] is step:
                    self.clear()
        self.clear()
        return None

    def clear(self) -> None:
        self._steps = []


class ContextMap:
    """Each user's context. Past `max_users`, the one unused for longest is dropped."""

    def __init__(
        self, lifetime: float = 600, max_steps: int = 20, max_users: int = 10_000, clock: Clock = time.monotonic
    ) -> None:
        self._create = partial(Context, lifetime, max_steps, clock)
        self._max_users = max_users
        self._contexts: OrderedDict[str, Context] = OrderedDict()
        self._lock = threading.Lock()

    def get_or_create(self, user: str) -> Context:
        with self._lock:
            if user not in self._contexts:
                self._contexts[user] = self._create()
            self._contexts.move_to_end(user)
            if len(self._contexts) > self._max_users:
                self._contexts.popitem(last=False)
            return self._contexts[user]
