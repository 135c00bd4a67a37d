"""What every lookup is given, and what it returns."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import TypeVar

from memorybot.documents.library import Library
from memorybot.events import Events, Notice
from memorybot.memory.recall import Excerpt
from memorybot.services.citations import excerpt_texts, number_sources, passage_texts
from memorybot.text import one_line
from memorybot.types import Passage, Source
from memorybot.workspace import Workspace

Item = TypeVar("Item")

_TOKENS_FOR_REMARKS = 120  # what a result says before and after its passages


@dataclass(frozen=True)
class LookupContext:
    """Who is looking, from which store, and how much they can take."""

    workspace: Workspace
    user: str
    library: Library
    tokens: float = math.inf  # the most that the result may take
    limit: int = 8  # passages of a ranked result
    seen: Collection[Source] = ()  # which a ranked result does not repeat
    seen_messages: Collection[int] = ()
    is_announced: bool = False

    @property
    def room(self) -> float:
        """The tokens for a result's passages or lines."""
        return self.tokens - _TOKENS_FOR_REMARKS

    def count(self, text: str) -> int:
        return 0 if self.tokens == math.inf else self.workspace.tokens.count(text)

    def announce(self, text: str) -> Events:
        """Tell the user, in one quiet line, what a model is looking up."""
        if self.is_announced:
            yield Notice(one_line(text, 200), quiet=True)

    def fitting(self, items: Iterable[Item], size_of: Callable[[Item], int], share: float = 1) -> list[Item]:
        """The first items, as far as they fit in a share of the room."""
        taken, left = [], self.room * share
        for item in items:
            if (left := left - size_of(item)) < 0:
                break
            taken.append(item)
        return taken


@dataclass(frozen=True)
class LookupResult:
    """Text to cite, between remarks on what it is and what it leaves out."""

    before: str = ""
    passages: tuple[Passage, ...] = ()
    excerpts: tuple[Excerpt, ...] = ()
    after: str = ""

    def sources(self, taken: int = 0) -> tuple[Source, ...]:
        return number_sources(self.passages, self.excerpts, taken)

    def text(self, taken: int = 0) -> str:
        """The result for a model, numbered after the sources that it has."""
        recalled = excerpt_texts(self.excerpts, taken + len(self.passages), with_ids=True)
        return "\n\n".join(filter(None, [self.before, *passage_texts(self.passages, taken), *recalled, self.after]))


def sentences(*parts: object) -> str:
    """Those of the parts that are text and not empty."""
    return " ".join(part for part in parts if isinstance(part, str) and part)
