"""What a session keeps of its last turn, for /why, /usage, /retry and the next prompt."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from memorybot.types import Usage

if TYPE_CHECKING:
    from memorybot.chat.prompt import Prompt

_RECENT_ACTIONS = 3


@dataclass
class LastTurn:
    prompt: "Prompt | None" = None
    erasure: str = ""  # the memory's last erasure before the prompt was built
    usage: Usage | None = None
    unanswered: str = ""  # the last message, if no answer to it was recorded
    actions: list[str] = field(default_factory=list)  # what tools did in this conversation, the newest first

    def add_action(self, report: str) -> None:
        self.actions = [report, *(action for action in self.actions if action != report)][:_RECENT_ACTIONS]

    def end_conversation(self) -> None:
        """Drop what must not reach another conversation."""
        self.unanswered, self.actions = "", []

    def erase(self) -> None:
        """Drop all text, since it may quote what the memory has erased."""
        self.end_conversation()
        self.prompt = None
