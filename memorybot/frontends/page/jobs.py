"""What the page's tabs and its worker hand to each other."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from uuid import uuid4

from memorybot.chat.state import SessionState
from memorybot.events import Answered, Event, Events, Notice, Progress, Question, Text, Unchecked, Withdrawn
from memorybot.types import Answer, Conversation, Preferences

Work = Callable[[SessionState], Events]


@dataclass(eq=False)
class Place:
    """A tab's store and conversation. Its jobs share it, so that one queued behind /new or /ccs follows that."""

    conversation: Conversation | None = None  # until the start-up has ended
    store_moves: int = 0  # how many renames and deletions of stores it has taken up


@dataclass(eq=False)
class Job:
    """One line, and what has come of it so far."""

    line: str | None  # None for the start-up. With `work`, it only describes that
    place: Place | None = None  # None for what belongs in every tab
    drawn: Question | None = None  # the question that its tab showed
    work: Work | None = None  # what no line can spell, such as an upload
    is_secret: bool = False
    shown: Place | None = None  # what its tab showed, if it must not follow a waiting /ccs to another store
    has_arrived: bool = False  # the session has gone to its place
    output: list[Event] = field(default_factory=list)  # apart from the answer and its lookups
    lookups: list[str] = field(default_factory=list)
    text: str = ""  # of the answer so far
    answer: Answer | None = None
    is_unchecked: bool = False
    progress: Progress | None = None
    stop_signal: threading.Event = field(default_factory=threading.Event)
    first_erasure: str = ""  # the memory's last erasure when it began
    erasure: str = ""  # and when it ended
    key: str = field(default_factory=lambda: uuid4().hex)

    @property
    def command(self) -> str:
        return self.line.split()[0].lower() if self.line and self.line.startswith("/") else ""

    @property
    def is_typed_text(self) -> bool:
        """Whether it is a message or a reply."""
        return bool(self.line) and not (self.command or self.work)

    @property
    def is_stopping(self) -> bool:
        return self.stop_signal.is_set()

    def stop(self) -> None:
        """End it now, also while the model is silent."""
        self.stop_signal.set()

    def is_in(self, conversation: Conversation | None) -> bool:
        return self.place is None or self.place.conversation in (conversation, None)

    def take(self, event: Event) -> None:
        match event:
            case Progress():
                self.progress = event
            case Text(text):
                self.text += text
            case Withdrawn(reasoning=reasoning):
                self.text = self.text.removesuffix(reasoning)
                self.output.append(event)
            case Unchecked():
                self.is_unchecked = True
            case Answered(answer):
                self.answer = answer
            case Notice(text, quiet=True) if (self.is_typed_text and not self.drawn) or self.command == "/retry":
                self.lookups.append(text)
            case _:
                self.output.append(event)


@dataclass(frozen=True)
class Snapshot:
    """The session's state between two lines. The page reads this, since /new and /ccs change the session in steps."""

    conversation: Conversation
    store_moves: int
    preferences: Preferences
    question: Question | None
    unanswered: str


@dataclass(frozen=True)
class View:
    """What one tab should show now."""

    snapshot: Snapshot | None  # None until the start-up has ended
    conversation: Conversation | None  # likewise
    done: Sequence[Job]
    pending: Sequence[Job]  # of all tabs. The first is running

    @property
    def is_current(self) -> bool:
        """Whether the session rests in this tab's conversation."""
        return self.snapshot is not None and self.snapshot.conversation == self.conversation and not self.pending

    @property
    def question(self) -> Question | None:
        return self.snapshot.question if self.snapshot and self.is_current else None
