"""Builds a typed table from rows of text."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import zip_longest
from typing import Any

from memorybot.documents.tables.columns import TypedColumn, type_columns
from memorybot.documents.tables.dates import parse_date
from memorybot.documents.tables.numbers import parse_number
from memorybot.documents.tables.table import Table, quoted
from memorybot.documents.tables.totals import find_totals
from memorybot.text import count, one_line, some_of
from memorybot.types import Header

MOST_COLUMNS = 1_999  # SQLite's limit, less one for inserting the rowid
MOST_CELLS = 30_000_000
_MOST_BYTES = 400_000_000  # well within what both databases take as one value
_MOST_TOTALS = 30  # that a note lists
_ROWID_NAMES = ("rowid", "_rowid_", "oid")
_SQL_TYPES = {"number": "NUMERIC", "date": "TEXT", "text": "TEXT"}


def build_table(header: Header, numbers: Sequence[int], cells: Iterable[Sequence[str]]) -> Table:
    """Type the rows of these numbers, and put them in a database. No row is left out, whatever it looks like."""
    rows = list(cells)
    too_large = Table(header.sheet, len(rows), (), (), b"")
    if len(rows) * max(len(header.names), *map(len, rows), 0) > MOST_CELLS:
        return too_large
    notes = list(_overlong_rows(header, numbers, rows))
    columns = _columns(header, rows)
    del rows
    if len(columns) > MOST_COLUMNS:
        notes.append(f"Only the first {MOST_COLUMNS:,} of its {len(columns):,} columns are here.")
        columns = dict(list(columns.items())[:MOST_COLUMNS])
    typed = type_columns(list(columns), list(columns.values()), header.separator)
    rowid = next(name for name in _ROWID_NAMES if name not in map(str.lower, columns))
    notes += [*_totals(typed, list(columns.values()), numbers, rowid), *_header_of_values(typed)]
    with closing(sqlite3.connect(":memory:")) as database:
        _create(database, "t", rowid, numbers, {(one.column.name, one.column.type): one.values for one in typed})
        if doubtful := [one.column.name for one in typed if one.is_doubtful]:
            written = {(name, "text"): (cell or None for cell in columns[name]) for name in doubtful}
            _create(database, "raw", rowid, numbers, written)
        content = database.serialize()
    if len(content) > _MOST_BYTES:
        return too_large
    return Table(header.sheet, len(numbers), tuple(one.column for one in typed), tuple(notes), content)


def _columns(header: Header, rows: Sequence[Sequence[str]]) -> dict[str, Sequence[str]]:
    """The cells by column, under names that differ for SQLite, which ignores case."""
    columns: dict[str, Sequence[str]] = {}
    taken = {_ROWID_NAMES[-1]} if set(_ROWID_NAMES) <= set(map(str.lower, header.names)) else set()
    for number, (name, *cells) in enumerate(zip_longest(header.names or [""], *rows, fillvalue=""), 1):
        if name or any(cells) or (number == 1 and not any(map(any, rows))):
            unique = name = name or f"Column {number}"
            repeat = 1
            while unique.lower() in taken:
                repeat += 1
                unique = f"{name} ({repeat})"
            taken.add(unique.lower())
            columns[unique] = cells
    return columns


def _create(
    database: sqlite3.Connection,
    table: str,
    rowid: str,
    numbers: Sequence[int],
    columns: Mapping[Any, Iterable[object]],
) -> None:
    """Create and fill a table. `columns` has the values by name and type."""
    definitions = ", ".join(f"{quoted(name)} {_SQL_TYPES[kind]}" for name, kind in columns)
    names = ", ".join(quoted(name) for name, _ in columns)
    with database:
        database.execute(f"CREATE TABLE {table} ({definitions})")
        insert = f"INSERT INTO {table} ({rowid}, {names}) VALUES (?{', ?' * len(columns)})"
        database.executemany(insert, zip(numbers, *columns.values(), strict=True))


def _overlong_rows(header: Header, numbers: Sequence[int], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    width = len(header.names)
    if width and (long := [str(number) for number, row in zip(numbers, rows, strict=True) if len(row) > width]):
        yield f"The header is shorter than {count(len(long), 'row')} ({some_of(long)}), whose cells may be shifted."


def _totals(
    typed: Sequence[TypedColumn], cells: Sequence[Sequence[str]], numbers: Sequence[int], rowid: str
) -> Iterator[str]:
    amounts: list[Any] = [one.values for one in typed if one.column.type == "number"]
    filled = [len(row) - row.count(None) for row in zip(*(one.values for one in typed), strict=True)]
    if not (totals := find_totals(amounts, filled)):
        return
    label = one_line(next(column[totals[-1]] for column in cells if column[totals[-1]]), 40)
    listed = some_of([str(numbers[row]) for row in totals], _MOST_TOTALS)
    if len(totals) == 1:
        yield (
            f"Row {listed} ('{label}') equals the sum of rows above it, so it looks like a total. It is in t: "
            f"if it is one, leave it out of sums, counts and averages with WHERE {rowid} <> {listed}."
        )
    else:
        how = f"WHERE {rowid} NOT IN ({listed})" if len(totals) <= _MOST_TOTALS else "a condition on their labels"
        yield (
            f"Rows {listed} (the last is '{label}') equal sums of rows above them, so they look like totals. They are "
            f"in t: if they are totals, leave them out of sums, counts and averages with {how}."
        )


def _header_of_values(typed: Sequence[TypedColumn]) -> Iterator[str]:
    """Warn if the first row was taken for a header, but has a date above dates or an amount above amounts."""
    for name, kind in ((one.column.name, one.column.type) for one in typed):
        number = parse_number(name) if kind == "number" else None
        if (number and not (name.isdigit() and len(name) == 4)) or (kind == "date" and parse_date(name)):
            yield f"The name {quoted(name)} looks like a value. If the file has no header, t lacks its first row."
            return
