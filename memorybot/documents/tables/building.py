"""Builds a typed table from rows of text."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from itertools import zip_longest

from memorybot.documents.tables.columns import type_columns
from memorybot.documents.tables.row_notes import header_of_values, odd_rows, overlong_rows
from memorybot.documents.tables.table import Table, quoted
from memorybot.types import Header

MOST_COLUMNS = 1_999  # SQLite's limit, less one for inserting the rowid
MOST_CELLS = 30_000_000
_MOST_BYTES = 400_000_000  # well within what both databases take as one value
_ROWID_NAMES = ("rowid", "_rowid_", "oid")
_SQL_TYPES = {"number": "NUMERIC", "date": "TEXT", "text": "TEXT"}


def build_table(header: Header, numbers: Sequence[int], cells: Iterable[Sequence[str]]) -> Table:
    """Type the rows of these numbers, and put them in a database. No row is left out, whatever it looks like."""
    rows = list(cells)
    too_large = Table(header.sheet, len(rows), (), (), b"")
    if len(rows) * max(len(header.names), *map(len, rows), 0) > MOST_CELLS:
        return too_large
    notes = [*header.notes, *overlong_rows(header, numbers, rows)]
    columns = _columns(header, rows)
    del rows
    if len(columns) > MOST_COLUMNS:
        notes.append(f"Only the first {MOST_COLUMNS:,} of its {len(columns):,} columns are here.")
        columns = dict(list(columns.items())[:MOST_COLUMNS])
    typed = type_columns(list(columns), list(columns.values()), header.separator)
    rowid = next(name for name in _ROWID_NAMES if name not in map(str.lower, columns))
    notes += [*odd_rows(typed, list(columns.values()), numbers, rowid), *header_of_values(typed)]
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
    columns: Mapping[tuple[str, str], Iterable[object]],
) -> None:
    """Create and fill a table. `columns` has the values by name and type."""
    definitions = ", ".join(f"{quoted(name)} {_SQL_TYPES[kind]}" for name, kind in columns)
    names = ", ".join(quoted(name) for name, _ in columns)
    with database:
        database.execute(f"CREATE TABLE {table} ({definitions})")
        insert = f"INSERT INTO {table} ({rowid}, {names}) VALUES (?{', ?' * len(columns)})"
        database.executemany(insert, zip(numbers, *columns.values(), strict=True))
