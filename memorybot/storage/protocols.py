"""What the record and its indexes expect of each other."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Kind = Literal["store", "memory", "table"]  # a table is a program's, through the store API
KINDS: tuple[Kind, ...] = ("store", "memory", "table")

Vectors = NDArray[np.float32]
Keywords = Mapping[str, float]  # terms, each with its weight


@dataclass(frozen=True)
class Position:
    """How far an index has read in which record's change log."""

    identity: str  # the record's UUID, and all else that makes an index void when it changes
    number: int = 0
    stamp: int = 0


@dataclass(frozen=True)
class Entry:
    """A passage as an index needs it."""

    id: int
    user: str
    store: str
    text: str = ""
    vector: bytes = b""


@dataclass(frozen=True)
class Batch:
    """Some changes. An id that has no entry is gone."""

    ids: Sequence[int]
    entries: Sequence[Entry]
    position: Position


@dataclass(frozen=True)
class Scope:
    """The passages that a search may see. Those of a document store have no user."""

    user: str = ""
    hidden_stores: frozenset[str] = frozenset()

    def allows(self, user: str, store: str) -> bool:
        return user == self.user and store not in self.hidden_stores


class ChangeLog(Protocol):
    """A change log, as one index reads it."""

    def head(self) -> Position: ...

    def passed(self, position: Position | None) -> bool:
        """Whether this very log once stood there. If not, the index has to start over."""

    def since(self, position: Position | None) -> Iterator[Batch]: ...


class Index(Protocol):
    kind: str  # keywords or vectors
    was_rebuilt: bool  # a catch-up found nothing to go on from

    def count(self) -> int:
        """How many passages it holds, as of its last catch-up."""

    def catch_up(self, feed: ChangeLog) -> Iterator[int]:
        """Apply what is new in the feed, and yield each change number reached."""

    def erase(self) -> None:
        """Delete all that the index holds. The next catch-up rebuilds it."""


class VectorIndex(Index, Protocol):
    def nearest(self, vector: Vectors, scope: Scope, limit: int) -> list[int]: ...


class KeywordIndex(Index, Protocol):
    def best(self, query: Keywords, scope: Scope, limit: int) -> dict[int, float]:
        """The best matches, with their BM25 scores."""

    def scores(self, query: Keywords, ids: Collection[int]) -> dict[int, float]:
        """The BM25 scores of those passages that match at all."""
