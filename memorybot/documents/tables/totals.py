"""Finds rows that total those above them, by arithmetic and in any language."""

import math
from collections.abc import Sequence

from memorybot.documents.tables.numbers import Value

_LAST_ROWS = 3  # a footnote or a tax line may follow the total
_ROUNDING = 1e-3  # a sheet adds up its exact values, and exports rounded ones


class _RunningSum:
    """The sums of one column that a total could equal: since the last total, and of all rows but the totals."""

    def __init__(self, values: Sequence[Value | None]) -> None:
        self.values = values
        self._end = self._recent_count = self._count = 0
        self._recent = self._all = 0.0

    def matches(self, row: int, tolerance: float) -> int:
        """How many values above a row add up to its own, or 0 if they do not."""
        added = [value for value in self.values[self._end : row] if value]
        self._end, more = row, math.fsum(added)
        self._recent, self._recent_count = self._recent + more, self._recent_count + len(added)
        self._all, self._count = self._all + more, self._count + len(added)
        if value := self.values[row]:
            for total, addends in ((self._all, self._count), (self._recent, self._recent_count)):
                if addends > 1 and math.isclose(value, total, rel_tol=1e-12 if isinstance(value, int) else tolerance):
                    return addends
        return 0

    def skip(self, row: int) -> None:
        self._end, self._recent, self._recent_count = row + 1, 0.0, 0


def find_totals(numbers: Sequence[Sequence[Value | None]], filled: Sequence[int]) -> list[int]:
    """The indexes of the rows that look like totals, given the columns of numbers and each row's count of values.

    Small numbers add up by chance. So a row needs two more signs: it is emptier than the one above, it is the last
    full one, all its numbers are sums, or it ends a longer column.
    """
    sums = list(map(_RunningSum, numbers))
    totals: list[int] = []
    for row in range(2, len(filled)):
        is_emptier = filled[row] < filled[row - 1] or totals[-1:] == [row - 1]
        is_near_end = row >= len(filled) - _LAST_ROWS
        if not (is_emptier or is_near_end):
            continue
        addends = [one.matches(row, _ROUNDING if is_near_end else 1e-12) for one in sums]
        all_match = all(found or not one.values[row] for found, one in zip(addends, sums, strict=True))
        is_last = is_near_end and all(later < filled[row] for later in filled[row + 1 :])
        signs = is_emptier + is_last + all_match + (is_last and max(addends, default=0) > 2)
        if any(addends) and signs >= 2:
            totals.append(row)
            for one in sums:
                one.skip(row)
    return totals
