"""What a session keeps of its last turn, for /why, /usage, /retry and the next turn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from memorybot.types import Passage, Source, ToolCall, Usage

if TYPE_CHECKING:
    from memorybot.chat.prompt import Prompt
    from memorybot.memory.drafts import HeldQuestion
    from memorybot.memory.recall import Excerpt
    from memorybot.retrieval.query import QueryVectors

_RECENT_ACTIONS = 3


@dataclass(frozen=True)
class LookupReport:
    """One lookup, for /why."""

    call: ToolCall
    tokens: int  # of its result
    error: str = ""


class Retrieved(NamedTuple):
    """What a turn's two searches found."""

    documents: list[Passage]
    recalled: list["Excerpt"]
    sent: set[int]  # the messages that recall left out, since they are sent anyway
    inputs: tuple[object, ...] = ()  # what that depends on, if it was found ahead of the turn


@dataclass
class LastTurn:
    prompt: "Prompt | None" = None
    erasure: str = ""  # the memory's last erasure before the prompt was built
    sources: Sequence[Source] = ()  # the prompt's, and then those of the lookups
    lookups: Sequence[LookupReport] = ()
    usage: Usage | None = None  # of all its requests
    requests: int = 0
    unanswered: str = ""  # the last message, if the record has neither it nor an answer
    held: "HeldQuestion | None" = None  # the last message, where erasures can reach it
    actions: list[str] = field(default_factory=list)  # what tools did in this conversation, the newest first
    vectors: "QueryVectors" = field(default_factory=dict)  # of its message and those before, for a follow-up
    retrieved_ahead: Retrieved | None = None  # for the next message, as far as it has been typed

    @property
    def to_retry(self) -> str:
        """The unanswered message, unless another session has erased it."""
        return "" if self.unanswered and self.held and self.held.is_erased() else self.unanswered

    def hold(self, question: "HeldQuestion") -> None:
        """Hold a new message. After an erasure by its user, what tools did is dropped, since it may quote that."""
        if self.held:
            self.held.close()
            self.actions = self.actions if self.held.erasures == question.erasures else []
        self.held = question

    def begin(self, prompt: "Prompt | None", erasure: str, sources: Sequence[Source]) -> None:
        self.prompt, self.erasure, self.sources = prompt, erasure, sources
        self.lookups, self.requests = (), 0

    def add_request(self, usage: Usage) -> None:
        before = self.usage if self.usage and self.requests else Usage(0, 0)
        prompt, answer = before.prompt_tokens + usage.prompt_tokens, before.completion_tokens + usage.completion_tokens
        self.usage = Usage(prompt, answer, before.estimated or usage.estimated)
        self.requests += 1

    def add_action(self, report: str) -> None:
        self.actions = [report, *(action for action in self.actions if action != report)][:_RECENT_ACTIONS]

    def end_conversation(self) -> None:
        """Drop what must not reach another conversation."""
        self.unanswered, self.actions, self.sources, self.vectors = "", [], (), {}
        self.retrieved_ahead = None
        if self.held:
            self.held.close()

    def erase(self) -> None:
        """Drop all text, since it may quote what the memory has erased."""
        self.end_conversation()
        self.begin(None, "", ())
