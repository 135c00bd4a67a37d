"""Which user and store each passage of the vector index belongs to."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from memorybot.storage.protocols import Batch, Scope

Owner = tuple[str, str]  # user and store


class Owners:
    """The passages' owners, numbered, in an array by id. A dict would take fifty times the memory."""

    def __init__(self) -> None:
        self._numbers: dict[Owner, int] = {}  # from 1
        self._by_id = np.zeros(0, np.uint32)  # 0 where there is no passage
        self._sizes: Counter[int] = Counter()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __contains__(self, id: int) -> bool:
        return id < len(self._by_id) and self._by_id.item(id) != 0

    def add(self, owner: Owner, ids: Sequence[int]) -> None:
        """Add passages that have no owner."""
        if (needed := max(ids, default=0) + 1) > len(self._by_id):
            self._by_id = np.pad(self._by_id, (0, needed + needed // 4 - len(self._by_id)))
        number = self._numbers.setdefault(owner, len(self._numbers) + 1)
        self._by_id[ids] = number
        self._sizes[number] += len(ids)
        self._count += len(ids)

    def apply(self, batch: Batch) -> set[int]:
        """Take in a batch of changes. Returns the ids of the passages that it deletes."""
        known = [id for id in batch.ids if id in self]
        self._sizes.subtract(self._by_id[known].tolist())
        self._by_id[known] = 0
        self._count -= len(known)
        members = defaultdict(list)
        for entry in batch.entries:
            members[entry.user, entry.store].append(entry.id)
        for owner, ids in members.items():
            self.add(owner, ids)
        return set(known) - {entry.id for entry in batch.entries}

    def allowed(self, scope: Scope) -> set[int]:
        """The numbers of the owners whose passages the scope may see."""
        return {number for owner, number in self._numbers.items() if scope.allows(*owner)}

    def number_of(self, id: int) -> int:
        return int(self._by_id.item(id))

    def count_of(self, numbers: Collection[int]) -> int:
        return sum(self._sizes[number] for number in numbers)

    def ids_of(self, numbers: Collection[int]) -> list[int]:
        return list(np.flatnonzero(np.isin(self._by_id, list(numbers))).tolist())

    def members(self) -> Iterator[tuple[Owner, list[int]]]:
        """Each owner that has passages, with their ids."""
        ids = np.flatnonzero(self._by_id)
        ids = ids[np.argsort(self._by_id[ids], kind="stable")]
        start = 0
        for owner, number in self._numbers.items():
            if size := self._sizes[number]:
                yield owner, ids[start : start + size].tolist()
                start += size
