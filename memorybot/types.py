"""The values that the layers hand to each other."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any, Literal, NamedTuple

Role = Literal["user", "assistant"]
Status = Literal["whole", "cut", "replaced", "unanswered"]
Origin = Literal["chat", "import"]

# Named users get a prefix, so that no name can equal this.
OWNER = "owner"

HIDDEN = " (hidden)"  # after the name of a hidden sheet, where it is cited


class Header(NamedTuple):
    """What the rows of one table share."""

    names: tuple[str, ...]  # some may be blank or repeated. There are none if the table has no header
    sheet: str = ""
    separator: str = ""  # of a CSV file, which hints at how it spells numbers
    notes: tuple[str, ...] = ()  # what the reader knows that bears on every query


class Row(NamedTuple):
    """A row of a table, with its cells as they were typed. One without cells only declares the table."""

    header: Header
    number: int  # by which it is cited
    cells: tuple[str, ...] = ()


@dataclass(frozen=True)
class Section:
    """A stretch of a source that is cited as one place: what a reader yields."""

    text: str
    headings: tuple[str, ...] = ()
    place: str = ""  # such as "page 3" or "row 12"
    first_line: int | None = None  # set where passages are cited by their lines
    gap: Literal["", "damaged", "scanned", "unmapped", "photo", "generated", "skipped"] = (
        ""  # why this place has no text
    )
    row: Row | None = field(default=None, repr=False)  # the same text as cells, for queries
    cause: str = field(default="", repr=False)  # for which a file in an archive or a message was skipped
    keywords: str = field(default="", repr=False)  # that find each of its passages, such as a note's tags


@dataclass(frozen=True)
class Fetched:
    """A web page or a transcript, read."""

    address: str
    title: str
    sections: tuple[Section, ...]


@dataclass(frozen=True)
class Piece:
    """A passage on its way into a record."""

    text: str  # verbatim: shown and sent
    context: str  # indexed with the text, never shown
    location: str = ""
    keywords: str = ""  # like the context, but not embedded


@dataclass(frozen=True)
class Passage:
    """A search result: part of a document, or an excerpt of a past conversation."""

    id: int
    text: str
    source: str  # a file's path, a page's address or a conversation's name
    location: str
    score: float
    kind: Literal["document", "memory"] = "document"
    name: str = ""  # of its source: the shortest end of the path that is unique in the store
    positions: tuple[int, int] | None = None  # its first and last among the stored passages of that source
    goes_on: bool = False  # it stops inside a section, a page or a table


@dataclass(frozen=True)
class Source:
    """A passage that a turn sent, under the number that the answer cites it by."""

    number: int
    passage: Passage
    cited: bool = False


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int
    completion_tokens: int
    estimated: bool = False  # the provider did not report its own count


@dataclass(frozen=True)
class Answer:
    text: str
    sources: tuple[Source, ...]
    usage: Usage
    cut: bool = False
    unchecked: bool = False  # the small embedded model wrote it, so its sources were sent but do not back it
    best_passages: tuple[Passage, ...] = ()  # to show with an unchecked answer, in place of its sources


@dataclass(frozen=True)
class Conversation:
    name: str  # unique among one user's conversations in a store
    user: str
    store: str


@dataclass(frozen=True)
class Message:
    role: Role
    text: str
    time: datetime
    speaker: str = ""
    status: Status = "whole"
    origin: Origin = "chat"
    source_count: int = 0  # an answer's citation marks run from [1] to this
    id: int = 0  # given by the record
    attached: int = 0  # how many characters at its end were piped in
    citations: str = ""  # an answer's sources and attached files, as JSON and without their text
    # On its way in: what an earlier import may have stored for it, such as the text with markup or a key.
    earlier_texts: tuple[str, ...] = field(default=(), repr=False, compare=False)
    sort_time: float | None = field(default=None, repr=False)  # see `order`

    @property
    def order(self) -> float:
        """When it was said, in seconds, for sorting. If the clock was set back since, that is before its `time`."""
        return self.sort_time or self.time.timestamp()

    @property
    def own_words(self) -> str:
        return self.text[: len(self.text) - self.attached]


@dataclass(frozen=True)
class Fact:
    """Something that a user said about themselves. A later one with the same key supersedes it."""

    subject: str  # may be empty
    value: str
    time: datetime  # when it was said
    store: str  # and where
    standing: bool = False  # an instruction, which every turn sends
    topics: str = ""  # the kinds of request for which it matters
    message_id: int = 0  # the message that it was learnt from, or 0 if it was given as a fact
    id: int = 0
    key: str = ""  # shared by the values of one thing
    is_pending: bool = False  # it was given as a fact, and upkeep has yet to judge it
    origin: str = ""  # the other assistant that gave it. Empty if the user told memorybot
    sort_time: float | None = field(default=None, repr=False)  # see `order`

    @property
    def order(self) -> float:
        """When it was said, for sorting, as for a Message."""
        return self.sort_time or self.time.timestamp()

    def __str__(self) -> str:
        return (
            f"{self.subject}: {self.value}" if self.subject and self.subject not in self.value.lower() else self.value
        )


class ConversationOrigin(NamedTuple):
    """Where an imported conversation was held."""

    program: str = ""
    project: str = ""  # the folder in which a coding agent ran

    @property
    def project_name(self) -> str:
        return PureWindowsPath(self.project).name or self.project  # a Windows path takes both kinds of slash

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.program, self.project and f"project {self.project_name}"]))


@dataclass(frozen=True)
class Skipped:
    """How many records of a history are of no known form."""

    count: int = 1


@dataclass(frozen=True)
class PrivateStore:
    """An export says that a store is private. This comes before the store's conversations and facts."""

    name: str


@dataclass(frozen=True)
class Thread:
    """A conversation on its way in from another program, or from an export."""

    name: str
    messages: tuple[Message, ...]
    store: str = ""
    has_exact_times: bool = True  # if not, a second import may date the same message differently
    origin: ConversationOrigin = field(default_factory=ConversationOrigin)
    may_be_fork: bool = False  # it may begin with a copy of another conversation's messages

    def identity(self, message: Message) -> tuple[object, ...]:
        return message.role, message.speaker, message.text, message.time if self.has_exact_times else None


@dataclass(frozen=True)
class ToolSpec:
    """A function that a request offers to the model."""

    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as the model wrote them, which may not be JSON


@dataclass(frozen=True)
class ChatMessage:
    """One message of a request to a chat model."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()  # of the assistant
    tool_call_id: str = ""  # the call whose result this is
    provider_data: Any = None  # JSON that the provider wants back with its calls, such as their reasoning


@dataclass(frozen=True)
class Preferences:
    """What a user sets with commands. It survives a restart."""

    passages: int = 6
    conversations: int = 4
    window: bool = True
    think: bool = False
    store: str = ""
