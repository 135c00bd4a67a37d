"""Collects the rows of a source's tables while its sections are being split into passages."""

from collections.abc import Iterable, Iterator

from memorybot.documents.tables.table import Table
from memorybot.redaction import without_own_keys
from memorybot.text import storable
from memorybot.types import Header, Row, Section

_JOINT = "\0"  # which no stored text holds


class TableCollector:
    """Keeps each row as one string, without the user's keys. A string for each cell would take far more memory."""

    def __init__(self) -> None:
        self._rows: dict[Header, dict[int, str]] = {}

    def watch(self, sections: Iterable[Section]) -> Iterator[Section]:
        """Pass the sections on, and keep their rows."""
        for section in sections:
            if section.row:
                self.add(section.row)
            yield section

    def add(self, row: Row) -> None:
        rows = self._rows.setdefault(row.header, {})
        if text := "".join(row.cells):
            cells = row.cells if _clean(text) == text else map(_clean, row.cells)
            rows[row.number] = _JOINT.join(cells).rstrip(_JOINT)

    def tables(self) -> list[Table]:
        """Build a table for each header, and let go of the rows."""
        collected, self._rows = self._rows, {}
        return [_build(header, rows) for header, rows in collected.items()]


def _build(header: Header, rows: dict[int, str]) -> Table:
    from memorybot.documents.tables.building import build_table  # not at the start, which seldom meets a table

    names, notes = tuple(map(_clean, header.names)), tuple(map(_clean, header.notes))
    header = header._replace(names=names, sheet=_clean(header.sheet), notes=notes)
    return build_table(header, list(rows), (row.split(_JOINT) for row in rows.values()))


def _clean(text: str) -> str:
    return without_own_keys(storable(text))
