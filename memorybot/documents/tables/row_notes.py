"""Notes on rows that may not be plain data. Such rows stay in the table, since a guess must hide nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

from memorybot.documents.tables.columns import TypedColumn
from memorybot.documents.tables.dates import parse_date
from memorybot.documents.tables.numbers import parse_number
from memorybot.documents.tables.table import quoted
from memorybot.documents.tables.totals import find_totals
from memorybot.text import count, one_line, some_of
from memorybot.types import Header

_MOST_LISTED = 30
_EDGE_ROWS = 3


def overlong_rows(header: Header, numbers: Sequence[int], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    width = len(header.names)
    if width and (long := [str(number) for number, row in zip(numbers, rows, strict=True) if len(row) > width]):
        yield f"The header is shorter than {count(len(long), 'row')} ({some_of(long)}), whose cells may be shifted."


def odd_rows(
    typed: Sequence[TypedColumn], cells: Sequence[Sequence[str]], numbers: Sequence[int], rowid: str
) -> Iterator[str]:
    """Notes on totals, and on first or last rows that are unlike the rest, each with the way to leave them out."""

    def note(rows: Sequence[int], finding: str, guess: str) -> str:
        label = one_line(next(filter(None, (column[rows[-1]] for column in cells)), ""), 40)
        listed = some_of([str(numbers[row]) for row in rows], _MOST_LISTED)
        which = f"Row {listed} ('{label}')" if len(rows) == 1 else f"Each of the rows {listed} (the last is '{label}')"
        how = f"WHERE {rowid} <> {listed}" if len(rows) == 1 else f"WHERE {rowid} NOT IN ({listed})"
        how = how if len(rows) <= _MOST_LISTED else "a condition on their labels"
        return f"{which} {finding}, so it may be {guess}. If so, leave it out of sums, counts and averages with {how}."

    amounts: list[Any] = [one.values for one in typed if one.column.type == "number"]
    filled = [len(row) - row.count(None) for row in zip(*(one.values for one in typed), strict=True)]
    if totals := find_totals(amounts, filled):
        yield note(totals, "equals the sum of rows above it", "a total")
    if sparse := _sparse_edges(filled, totals):
        yield note(sparse, "has fewer values than all others", "a remark, a line of units or a summary")


def _sparse_edges(filled: Sequence[int], totals: Sequence[int]) -> list[int]:
    """The first row and the last ones, if they lack values that at least three rows between them all have."""
    rows = sorted(set(range(len(filled))).difference(totals))
    for end in range(min(_EDGE_ROWS, len(rows)), -1, -1):
        for start in (1, 0):
            edges, middle = rows[:start] + rows[len(rows) - end :], rows[start : len(rows) - end]
            if edges and len(middle) >= _EDGE_ROWS:
                fewest = min(map(filled.__getitem__, middle))
                # A first row with a gap or two is more likely data, such as an opening balance.
                if all(filled[row] < (fewest / 2 if row == rows[0] else fewest) for row in edges):
                    return edges
    return []


def header_of_values(typed: Sequence[TypedColumn]) -> Iterator[str]:
    """Warn if the first row was taken for a header, but has a date above dates or an amount above amounts."""
    for name, kind in ((one.column.name, one.column.type) for one in typed):
        number = parse_number(name) if kind == "number" else None
        if (number and not (name.isdigit() and len(name) == 4)) or (kind == "date" and parse_date(name)):
            yield f"The name {quoted(name)} looks like a value. If the file has no header, t lacks its first row."
            return
