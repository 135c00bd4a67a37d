"""A typed table, and its form in the record."""

import json
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memorybot.storage.sql.documents import StoredTable


class Column(NamedTuple):
    """What a reader of the table needs to know of one column."""

    name: str
    type: Literal["number", "date", "text"]
    sample: str = ""
    decimals: int = 0  # the most that any of its numbers has
    note: str = ""  # how it was read, where a query could otherwise mislead


@dataclass(frozen=True)
class Table:
    """One table of a source, such as a CSV file's or a sheet's.

    `database` is an SQLite file. Its table `t` has the typed rows, each with the number that cites it as its rowid.
    Its table `raw`, if there is one, has the doubtful columns as they were written.
    """

    sheet: str  # empty where a source has only one table
    rows: int
    columns: tuple[Column, ...]
    notes: tuple[str, ...]  # what bears on every query
    database: bytes  # empty if the table is too large

    def stored(self) -> StoredTable:
        description = {"columns": [column._asdict() for column in self.columns], "notes": self.notes}
        return StoredTable(self.sheet, self.rows, json.dumps(description), self.database)

    @classmethod
    def of_stored(cls, stored: StoredTable) -> "Table":
        description = json.loads(stored.description)
        columns = tuple(Column(**column) for column in description["columns"])
        return cls(stored.sheet, stored.row_count, columns, tuple(description["notes"]), stored.database)


def quoted(name: str) -> str:
    """A column's name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'
