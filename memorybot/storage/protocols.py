"""The interfaces between a record and its indexes, and the values that pass through them."""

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
    """A point in one record's change log. An index saves it to know how far it has read."""

    identity: str  # the record's UUID, and all else that makes an index void when it changes
    number: int = 0
    stamp: int = 0


@dataclass(frozen=True)
class Entry:
    """A passage, with the fields that an index needs."""

    id: int
    user: str
    store: str
    text: str = ""
    vector: bytes = b""


@dataclass(frozen=True)
class Batch:
    """Consecutive changes, and the position after them. An id that has no entry was deleted."""

    ids: Sequence[int]
    entries: Sequence[Entry]
    position: Position


@dataclass(frozen=True)
class Scope:
    """The passages that a search may see. Those of a document store have no user."""

    user: str = ""
    hidden_stores: frozenset[str] = frozenset()
    among: Collection[int] | None = None  # if set, only these passages, all of which may be seen

    def allows(self, user: str, store: str) -> bool:
        return user == self.user and store not in self.hidden_stores


class ChangeLog(Protocol):
    """The ordered changes to a record's passages, from which an index catches up."""

    def head(self) -> Position:
        """The position of the latest change."""

    def erasure(self) -> str:
        """The id of the record's last erasure, whose deletions are in the log by now. Empty if there was none."""

    def has_position(self, position: Position | None) -> bool:
        """Whether the position is in this log's history. If not, the index has to be rebuilt."""

    def since(self, position: Position | None) -> Iterator[Batch]:
        """The changes after a position, or all of them, in batches."""


class Index(Protocol):
    """A searchable cache of a record's passages, which can always be rebuilt from its change log."""

    kind: str  # keywords or vectors
    was_rebuilt: bool  # a catch-up found nothing to go on from

    def count(self) -> int:
        """How many passages it holds, as of its last catch-up."""

    def catch_up(self, log: ChangeLog) -> Iterator[int]:
        """Apply what is new in the log, and yield each change number reached."""

    def erase(self) -> None:
        """Delete all that the index holds, or raise a StoreError. The next catch-up rebuilds it."""

    def purge(self, log: ChangeLog) -> None:
        """Take all that the log has deleted out of the index's files, and keep the rest, or raise a StoreError.

        An index that is missing, damaged or of another record is erased, and not built.
        """


class VectorIndex(Index, Protocol):
    """An index that finds passages by their embeddings."""

    def nearest(self, vector: Vectors, scope: Scope, limit: int) -> list[int]:
        """The ids of up to `limit` nearest passages, in no promised order."""


class KeywordIndex(Index, Protocol):
    """An index that finds passages by their words."""

    def best(self, query: Keywords, scope: Scope, limit: int) -> dict[int, float]:
        """The best matches, with their BM25 scores."""

    def scores(self, query: Keywords, ids: Collection[int]) -> dict[int, float]:
        """The BM25 scores of those passages that match at all."""

    def holding(self, terms: Collection[str], scope: Scope) -> list[int]:
        """The ids of all passages that hold every one of the terms, however many they are."""

    def count_holding(self, groups: Sequence[Collection[str]], scope: Scope) -> list[int]:
        """For each group of terms, how many passages hold them all. Every passage holds an empty group."""
