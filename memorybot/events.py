"""What a session reports while it works. Front ends render these, and nothing else prints."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from memorybot.errors import IndexDownError, MemorybotError
from memorybot.types import Answer, Passage


@dataclass(frozen=True)
class Text:
    """The next piece of an answer, in Markdown."""

    text: str


@dataclass(frozen=True)
class Unchecked:
    """The answer that follows is the small embedded model's. It comes first, so that a cut answer is marked too."""

    text: str = "Unchecked: the small model makes things up, and no source backs its words."


@dataclass(frozen=True)
class Answered:
    """The answer has ended and is recorded. It carries the sources."""

    answer: Answer


@dataclass(frozen=True)
class Result:
    """What a command has to say, in plain text."""

    text: str


@dataclass(frozen=True)
class Table:
    """What a command has to say, in rows."""

    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Found:
    """The passages that a search found."""

    passages: tuple[Passage, ...]


@dataclass(frozen=True)
class Progress:
    """How far a long task has come. A total of 0 means that it is unknown."""

    label: str
    done: int = 0
    total: int = 0
    unit: str = ""


@dataclass(frozen=True)
class Question:
    """The session waits for a reply. A secret reply must not be echoed or kept."""

    text: str
    choices: tuple[str, ...] = ()
    secret: bool = False


@dataclass(frozen=True)
class Notice:
    """Worth knowing, but not the result that was asked for."""

    text: str
    cause: MemorybotError | None = None  # the failure that was worked around
    quiet: bool = False  # no warning


@dataclass(frozen=True)
class Withdrawn(Notice):
    """The end of the Text so far turned out to be the model's reasoning, and is no part of the answer."""

    reasoning: str = ""


@dataclass(frozen=True)
class Failure:
    """The work, or one part of it, failed."""

    error: MemorybotError


@dataclass(frozen=True)
class Copy:
    """The user asked for this text on their clipboard."""

    text: str


@dataclass(frozen=True)
class Edit:
    """The user asked to write their next message in an editor."""


@dataclass(frozen=True)
class Quit:
    """The user asked to leave."""


Event = (
    Text | Unchecked | Answered | Result | Table | Found | Progress | Question | Notice | Failure | Copy | Edit | Quit
)

T = TypeVar("T")
Steps = Generator[Event, None, T]  # work that reports as it goes and returns a value
Events = Steps[None]


def mapped(steps: Steps[T], change: Callable[[Event], Event | None]) -> Steps[T]:
    """The same work, with what `change` gives in the place of each event. None holds it back."""
    with closing(steps):
        while True:
            try:
                event = next(steps)
            except StopIteration as stop:
                value: T = stop.value
                return value
            if (changed := change(event)) is not None:
                yield changed


def watched(steps: Steps[T], passes: Callable[[Event], bool]) -> Steps[T]:
    """The same work, with each event shown to `passes` first, which may hold it back."""
    return mapped(steps, lambda event: event if passes(event) else None)


def as_notices(work: Events) -> Events:
    """Report work that the user did not ask for: its results and failures become notices."""
    for event in work:
        if isinstance(event, Failure):
            yield Notice(str(event.error))
        elif isinstance(event, Result):
            yield Notice(event.text)
        elif not (isinstance(event, Notice) and isinstance(event.cause, IndexDownError)):  # the next search says so
            yield event


def finish(steps: Steps[T], listener: Callable[[Event], object] = lambda _: None) -> T:
    """Run work to its end, and return its value."""

    def hear(event: Event) -> bool:
        listener(event)
        return False

    try:
        next(watched(steps, hear))
    except StopIteration as stop:
        value: T = stop.value
    return value
