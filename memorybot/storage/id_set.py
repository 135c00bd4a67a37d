"""A set of passage ids, kept as runs of consecutive ones."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

import numpy as np

_MOST_RANGES = 16  # each costs an index about as much as some hundred single ids
_SHORTEST_RANGE = 200


class IdSet(Collection[int]):
    """A source's passages mostly have consecutive ids, so that a search in a large one need not list them."""

    def __init__(self, runs: Iterable[range]) -> None:
        """The runs must not overlap."""
        self.runs: list[range] = []
        for run in sorted(filter(None, runs), key=lambda run: run.start):
            joins = self.runs and self.runs[-1].stop == run.start
            self.runs.append(range(self.runs.pop().start, run.stop) if joins else run)
        self._starts = [run.start for run in self.runs]
        self._size = sum(map(len, self.runs))

    def __contains__(self, id: object) -> bool:
        return isinstance(id, int) and (after := bisect_right(self._starts, id)) > 0 and id in self.runs[after - 1]

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self.runs)

    def __len__(self) -> int:
        return self._size


def runs_of(ids: Collection[int]) -> list[range]:
    """The ids as runs of consecutive ones, in order."""
    if isinstance(ids, IdSet):
        return ids.runs
    ordered = np.unique(np.fromiter(ids, np.int64, len(ids)))
    starts, lasts = ordered[np.diff(ordered, prepend=-2) > 1], ordered[np.diff(ordered, append=-2) != 1]
    return list(map(range, starts.tolist(), (lasts + 1).tolist()))


def ranges_and_rest(ids: Collection[int]) -> tuple[list[range], list[int]]:
    """The ids as an index's filter takes them best: a few long ranges, and a list of the others."""
    if len(ids) < _SHORTEST_RANGE:
        return [], list(ids)
    runs = sorted(runs_of(ids), key=len, reverse=True)
    long = sum(len(run) >= _SHORTEST_RANGE for run in runs[:_MOST_RANGES])
    return runs[:long], list(chain.from_iterable(runs[long:]))
