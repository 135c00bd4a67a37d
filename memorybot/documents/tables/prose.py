"""Finds the tables in a document's text, for queries.

They are taken from the stored passages when a lookup asks, so that adding a document costs no time or space for them.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from memorybot.documents.document import Document, Location, holds_files, joined, location_of, spell_range
from memorybot.documents.tables.table import Table
from memorybot.ingest.pipe_tables import cells_of, find_tables
from memorybot.storage.sql.passages import StoredPassage
from memorybot.text import one_line, some_of
from memorybot.types import Header

_LONGEST_NAME = 60
_LONGEST_CAPTION = 100
_LONGEST_INTERRUPTION = 200  # characters between two parts of a table, such as a page's number and running header
_EMPHASIS = re.compile(r"(\*{1,3}|_{1,2}|`)([^*_`]+)\1")


@dataclass
class ProseTable:
    """A table in a document's text, with its cells as they were written."""

    at: Location
    caption: str  # the line above it, if that is short
    names: list[str]
    rows: list[list[str]]
    sheet: str = ""  # the name by which a query asks for it
    joints: list[str] = field(default_factory=list)  # where each further page begins

    def is_called(self, words: str) -> bool:
        """Whether these words, in lower case, name one of its pages or begin its caption, as "table 3" may."""
        if self.at.unit == "page" and (page := re.fullmatch(r"page (\d{1,9})", words)):
            return self.at.first <= int(page[1]) <= self.at.last
        return bool(re.match(rf"\W*{re.escape(words)}(?!\.?\w)", self.caption.casefold()))

    def typed(self) -> Table:
        from memorybot.documents.tables.building import build_table  # not at the start, which seldom meets a table

        header = Header(tuple(self.names) if any(self.names) else (), self.sheet)
        table = build_table(header, range(1, len(self.rows) + 1), self.rows)
        joining = f"It joins parts that have the same columns: {some_of(self.joints, 8)}."
        return replace(table, notes=(*table.notes, joining)) if self.joints else table


def prose_tables(document: Document) -> list[ProseTable]:
    """The tables that have rows, in order. One that goes on over pages is one table."""
    tables: list[ProseTable] = []
    after = ""  # the text since the last table
    for at, passages in groupby((first for first, _ in document.stretches()), _section_of):
        text, end = "" if at.is_record else joined(list(passages)), 0
        for found in find_tables(text):
            above, end = text[end : found.start].strip(), found.end
            names, _, *rows = (list(_plain_cells(line)) for line in found.lines)
            caption = above.rpartition("\n")[2].lstrip("# ")
            table = ProseTable(at, caption * (len(caption) <= _LONGEST_CAPTION), names, list(filter(any, rows)))
            between = one_line(f"{after} {above}")
            if tables and _is_continued(tables[-1], table, between):
                _extend(tables[-1], table, between)
            else:
                tables.append(table)
            after = ""
        after = f"{after} {text[end:]}".strip()[: 2 * _LONGEST_INTERRUPTION]
    return _named([table for table in tables if table.rows], holds_files(document.source.key))


def _section_of(passage: StoredPassage) -> Location:
    at = location_of(passage)
    return at._replace(first=0, last=0) if at.unit == "line" else at


def _plain_cells(line: str) -> Iterator[str]:
    """Without Markdown's emphasis, so that a bold total is a number."""
    return (found[2] if (found := _EMPHASIS.fullmatch(cell)) else cell for cell in cells_of(line))


def _is_continued(table: ProseTable, following: ProseTable, between: str) -> bool:
    is_next_page = following.at.unit == "page" and following.at.first == table.at.last + 1
    has_same_columns = following.names in (table.names, [""] * len(table.names))
    return is_next_page and has_same_columns and len(between) <= _LONGEST_INTERRUPTION


def _extend(table: ProseTable, following: ProseTable, between: str) -> None:
    """Add the rows of the next page. What stood between them may show that they are another table, so it is noted."""
    words = f" (after '{between}')" * any(map(str.isalpha, between))
    table.joints.append(f"page {following.at.first} begins at rowid {len(table.rows) + 1}{words}")
    table.rows += following.rows
    table.at = table.at._replace(last=following.at.last)


def _named(tables: Sequence[ProseTable], has_files: bool) -> list[ProseTable]:
    """Name each table by its pages or its heading. A running number would be mistaken for the document's own."""
    seen: Counter[str] = Counter()
    for table in tables:
        at = table.at
        name = spell_range(at.unit, at.first, at.last) if at.first else at.heading.rpartition(" > ")[2]
        name = one_line(name, _LONGEST_NAME) or "table"
        if has_files:
            name = f"{at.heading}, {name}" if at.first else at.heading
        seen[name.casefold()] += 1
        table.sheet = name if (number := seen[name.casefold()]) == 1 else f"{name} ({number})"
    return list(tables)
