"""Tells a table's data from a page's layout, and puts each cell in the columns and rows that it spans."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import NamedTuple

from bs4 import Tag
from bs4.element import PageElement

from memorybot.ingest.markup.elements import LEVELS, integer, is_excluded, is_text, kind, within
from memorybot.ingest.pipe_tables import pipe_table
from memorybot.text import one_line

_LONGEST_ROW = 2_000  # characters. Old pages use a table for their layout, with all the text in one row
_LONGEST_REPEATED = 200  # characters of a merged cell
_MOST_INNER_TABLES = 3  # in a row of data
_PLACES_PER_CELL = 30  # a few bytes of HTML can span millions of places
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)\W{0,2}\d[\d., ]*\W?")  # a number, but no year


class Row(NamedTuple):
    tag: Tag
    cells: list[Tag]

    @property
    def group(self) -> str:
        return self.tag.parent.name if self.tag.parent else ""

    @property
    def is_marked_header(self) -> bool:
        """Whether it is in a thead, or all of th but for blank cells."""
        others = (cell for cell in self.cells if kind(cell) != "th")
        has_th = any(kind(cell) == "th" for cell in self.cells)
        return self.group == "thead" or (has_th and not any(map(_has_text, others)))


@dataclass(frozen=True)
class _Cell:
    tag: Tag
    row: int
    column: int


@dataclass(frozen=True)
class Grid:
    """Rows of data, and for each the cells by the columns that they reach."""

    rows: Sequence[Row]
    places: Sequence[dict[int, _Cell]]

    def text(self, text_of: Callable[[Tag], str]) -> str:
        """Write it as a table. A first row that is one cell across is its title, and stands above it."""
        texts = {id(cell): text_of(cell) for row in self.rows for cell in row.cells}
        # A column in which no text begins is only a gap, or the other half of a wide one.
        columns = sorted({cell.column for row in self.places for cell in row.values() if texts[id(cell.tag)]})
        lines = [_line(number, row, columns, texts) for number, row in enumerate(self.places)]
        numbers = [number for number, line in enumerate(lines) if any(line)]
        titles = list(takewhile(lambda number: _is_across(self.places[number], columns), numbers))
        body = numbers[len(titles) :]
        table = pipe_table([lines[number] for number in body], self._header_rows(body, lines, columns)) if body else ""
        return "\n\n".join(filter(None, [*(lines[number][0] for number in titles), table]))

    def _header_rows(self, body: Sequence[int], lines: Sequence[Sequence[str]], columns: Sequence[int]) -> int:
        """How many rows are the header. Where none is marked, the first is, unless it looks like the others."""
        labels = takewhile(lambda number: not _is_across(self.places[number], columns), body)
        if marked := len(list(takewhile(lambda number: self.rows[number].is_marked_header, labels))):
            return marked if marked < len(body) else 1
        first, cells = self.places[body[0]], self.rows[body[0]].cells
        is_bold = all(cell.find(["b", "strong"]) for cell in cells if _has_text(cell))
        has_label = any(kind(cell) == "th" for cell in cells) or lines[body[0]][0].endswith(":")
        if len(body) < 2 or (not is_bold and (has_label or any(map(_FIGURE.fullmatch, lines[body[0]])))):
            return 0
        is_wide = len({id(first[column]) for column in columns if column in first}) < len(first.keys() & columns)
        return 2 if is_wide and len(body) > 2 and not any(map(_FIGURE.fullmatch, lines[body[1]])) else 1


def table_parts(table: Tag) -> Iterator[Grid | PageElement]:
    """Yield a table's caption, then its rows of data as grids, and those that lay out a page as they are."""
    rows, others = _rows(table)
    yield from others
    header = next((row for row in rows[:3] if row.is_marked_header and len(row.cells) > 1), None)
    is_layout = table.get("role") in ("presentation", "none")
    for is_data, group in groupby(rows, lambda row: not is_layout and _is_data(row.tag, has_header=bool(header))):
        run = list(group)
        if is_data and header and all(row.tag is not header.tag for row in run[:3]) and run[0].tag is not rows[0].tag:
            run.insert(0, header)
        is_table = is_data and len(run) > 1 and any(len(row.cells) > 1 for row in run)
        places = _places(run) if is_table else None
        yield from [Grid(run, places)] if places else (row.tag for row in run)


def is_one_line(row: Tag) -> bool:
    """Whether a row that is in no grid has short cells that belong together, as a receipt's item and price do."""
    cells = (cell for cell in row.contents if isinstance(cell, Tag))
    return _is_data(row, has_header=False) and sum(map(_has_text, cells)) > 1


def _rows(table: Tag) -> tuple[list[Row], list[PageElement]]:
    """A table's rows in the order shown, and what else it holds."""
    rows: list[Row] = []
    others: list[PageElement] = []
    for row in _parts(table, ("tr",), others):
        rows.append(Row(row, list(_parts(row, ("td", "th"), others))))
    if others and len(rows) and any(isinstance(one, Tag) and kind(one) in ("td", "th") for one in others):
        return [], list(table.contents)  # cells outside any row: the columns cannot be told
    return sorted(rows, key=lambda row: row.group == "tfoot"), others


def _parts(parent: Tag, kinds: Sequence[str], others: list[PageElement]) -> Iterator[Tag]:
    """Yield the children of some kinds, also from within a tbody or a form. Anything else goes to `others`."""
    pending = parent.contents[::-1]
    while pending:
        node = pending.pop()
        if not isinstance(node, Tag):
            others += [node] if is_text(node) and str(node).strip() else []
        elif is_excluded(node):
            continue
        elif kind(node) in kinds:
            yield node
        elif node.name in ("thead", "tbody", "tfoot") or any(kind(one) in kinds for one in node(True, recursive=False)):
            pending += node.contents[::-1] if kind(node) != "table" else []
            others += [node] if kind(node) == "table" else []
        else:
            others.append(node)


def _is_data(row: Tag, has_header: bool) -> bool:
    """Whether a row can go on one line. Under a header, only long cells with a structure of their own cannot."""
    size = tables = 0
    has_structure = False
    for node in within(row):
        if isinstance(node, Tag):
            tables += kind(node) == "table"
            has_structure = has_structure or bool(tables) or node.name in LEVELS or node.name in ("pre", "tr")
        else:
            size += len(str(node).strip())
        is_long = size > _LONGEST_ROW or tables > _MOST_INNER_TABLES
        if (is_long and has_structure) if has_header else (is_long or has_structure):
            return False
    return True


def _places(rows: Sequence[Row]) -> list[dict[int, _Cell]] | None:
    """Put each cell in every place that it spans. None if that would make a table out of all proportion."""
    most = _PLACES_PER_CELL * sum(len(row.cells) for row in rows)
    places: list[dict[int, _Cell]] = [{} for _ in rows]
    filled = end = 0
    for _, group in groupby(rows, lambda row: id(row.tag.parent)):  # a span ends with its thead or tbody
        members = list(group)
        start, end = end, end + len(members)
        for number, row in enumerate(members, start):
            column = 0
            for tag in row.cells:
                while column in places[number]:
                    column += 1
                width = min(max(integer(tag, "colspan", 1), 1), 100)
                last = min(number + (abs(integer(tag, "rowspan", 1)) or end), end)  # 0 means all the rest
                if (filled := filled + width * (last - number)) > most + 100:
                    return None
                reached = dict.fromkeys(range(column, column + width), _Cell(tag, number, column))
                for place in places[number:last]:
                    place.update(reached)
    starts = {cell.column for row in places for cell in row.values()}
    return places if len(starts) * len(rows) <= most else None


def _line(number: int, row: dict[int, _Cell], columns: Sequence[int], texts: dict[int, str]) -> list[str]:
    """A row's texts, with a merged cell repeated. One right across the table is a heading or a note, and is not."""
    is_across = _is_across(row, columns)
    line: list[str] = []
    for column in columns:
        cell = row.get(column)
        text = texts[id(cell.tag)] if cell and not (is_across and line) else ""
        is_own = cell is not None and (cell.row, cell.column) == (number, column)
        line.append(text if is_own else one_line(text[: 2 * _LONGEST_REPEATED], _LONGEST_REPEATED))
    return line


def _is_across(row: dict[int, _Cell], columns: Sequence[int]) -> bool:
    return bool(columns) and columns[0] in row and row[columns[0]] is row.get(columns[-1])


def _has_text(cell: Tag) -> bool:
    return any(node.name in ("img", "input") if isinstance(node, Tag) else str(node).strip() for node in within(cell))
