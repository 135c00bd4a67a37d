"""Dialogs: how the bot asks a question and gets its answer, on a stack of steps."""

import re
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from memorybot.events import Event, Events, Notice, Question, Result
from memorybot.text import UNSPACED

Matcher = str | re.Pattern[str] | Callable[[str], Any]
Callback = Callable[[Any], Any]
Clock = Callable[[], float]

YES_OR_NO = r"(?:(y|yes)|n|no)[.!]?"  # its group is set for a yes

_WORD = rf"[{UNSPACED}]{{1,2}}|[^\W{UNSPACED}]+(?:['’]\w+)?"
_SHORT_WORDS = 2  # a line of no more words is likelier a reply than a message
_SHORT_WORDS_WITH_CHOICE = 5  # and so is this, if one of them is a choice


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

    def fits(self, text: str) -> bool:
        """Whether `text` has the form that a step waits for, or waited for until it expired."""
        return any((found := step.matcher(text.strip())) is not None and found is not False for step in self._steps)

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


class Dialog:
    """One session's open question. Each session has its own, so that only the one that was asked can confirm."""

    def __init__(self, interactive: bool = False) -> None:
        self.interactive = interactive  # somebody is there to reply
        self.steps = Context()
        self.question: Question | None = None
        self.last_reply = ""
        self._on_drop: Callable[[], None] | None = None
        self._near_miss = ""  # the last line that was held back from the open question

    def ask(
        self,
        question: Question,
        matcher: Matcher,
        then: Callable[[Any], Iterable[Event]],
        on_drop: Callable[[], None] | None = None,
    ) -> Question:
        """Open a question, which the caller yields. `then` gets the reply's match, or `on_drop` is called."""
        self.steps.set(matcher, then)
        self.question, self._on_drop, self._near_miss = question, on_drop, ""
        return question

    def confirm(
        self,
        text: str,
        action: Callable[[], Events],
        declined: str = "Nothing was changed.",
        otherwise: Callable[[], Iterable[Event]] = tuple,
    ) -> Events:
        """Run `action` after a yes, or at once where nobody is there to ask. A no runs `otherwise`."""

        def decline() -> Events:
            yield Result(declined)
            yield from otherwise()

        if not self.interactive:
            yield Notice(f"{text} Yes: nobody is there to ask.")
            yield from action()
            return
        yield self.ask(Question(text, ("yes", "no")), YES_OR_NO, lambda yes: action() if yes[1] else decline())

    def reply(self, line: str) -> Iterable[Event] | None:
        """Answer the open question, and return the work that follows. None if the line is no answer to it."""
        is_secret = self.question is not None and self.question.secret
        on_drop, self._on_drop = self._on_drop, None
        self.question, self.last_reply = None, "" if is_secret else line.strip()
        if matched := self.steps.match(line):
            events: Iterable[Event] = matched.result
            return events
        self._on_drop = on_drop
        return None

    def hold_back(self, line: str) -> list[Event]:
        """What to say instead of acting on a line that seems meant for the question, but is too late or does not fit.

        Nothing for a reply or a message. The same near miss twice is a message.
        """
        question, line = self.question, line.strip()
        if question is None or question.secret or not line or line == self._near_miss:
            return []
        fits = self.steps.fits(line)
        if not (fits or _looks_like_reply(line, question)):
            return []
        if not self.steps.is_set():
            self.drop()
            return [Notice("That question has lapsed, so nothing was changed. Your reply was not sent.")]
        if fits:
            return []
        self._near_miss = line
        way_out = "To drop the question, give any command, or repeat your line to send it as a message."
        return [Notice(f"That does not answer the question, and was not sent. {way_out}"), question]

    def drop(self) -> None:
        """Close the open question without an answer."""
        on_drop, self._on_drop, self.question = self._on_drop, None, None
        self.steps.clear()
        if on_drop:
            on_drop()


def _looks_like_reply(line: str, question: Question) -> bool:
    """Judge by length alone, so that it holds in any language. Two characters of an unspaced script count as a word."""
    words = re.findall(_WORD, line.casefold())
    has_choice = any(choice.casefold() in words for choice in question.choices) and not line.endswith("?")
    return len(words) <= (_SHORT_WORDS_WITH_CHOICE if has_choice else _SHORT_WORDS)
