"""Divides a sheet into its tables, each with the title above it and a header of one row or several."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from memorybot.ingest.readers.sheets.cells import BLANK, Cell
from memorybot.ingest.readers.sheets.workbook import Merge, Sheet
from memorybot.ingest.records import SAMPLE_ROWS, TextRow, find_header, has_header

_TALLEST_HEADER = 4
_TITLE_ROWS = 3  # above a table that is not the sheet's first
_ROWS_COMPARED = 20


@dataclass
class SheetTable:
    """The numbers of a table's rows."""

    title: list[int]
    header: list[int]  # none if it has no header
    body: list[int]


class Layout:
    def __init__(self, sheet: Sheet) -> None:
        self._rows = sheet.rows
        self._numbers = sorted(sheet.rows)
        self._merges: dict[int, list[Merge]] = {}  # those with a value, by their first row
        for merge in sheet.merges:
            if merge.rows and merge.columns and self.cell(merge.rows[0], merge.columns[0]).text:
                self._merges.setdefault(merge.rows[0], []).append(merge)

    def cell(self, row: int, column: int) -> Cell:
        cells = self._rows.get(row, ())
        return cells[column] if column < len(cells) else BLANK

    def text_row(self, number: int) -> TextRow:
        return TextRow(number, [cell.text for cell in self._rows[number]])

    def merges_from(self, row: int) -> Sequence[Merge]:
        return self._merges.get(row, ())

    def tables(self) -> Iterator[SheetTable]:
        """Yield the tables from the top down. Every row that is not blank is in one of them."""
        if not (numbers := self._numbers):
            return
        table = self._table(0, self._first_header())
        at = len(table.title) + len(table.header)
        while at < len(numbers):
            if table.body and (header := self._next_header(at, table)) is not None:
                yield table
                table = self._table(at, header)
                at += len(table.title) + len(table.header)
            if at < len(numbers):
                table.body.append(numbers[at])
                at += 1
        yield table

    def names(self, header: Sequence[int], width: int) -> list[str]:
        """The name of each column: the cells above it from the top down, each once."""
        parts: list[list[str]] = [[] for _ in range(width)]
        for row in header:
            spans = {merge.columns[0]: merge.columns for merge in self.merges_from(row)}
            texts = [""] * width
            for column, cell in enumerate(self._rows[row]):
                if cell.text:
                    span = spans.get(column, range(column, column + 1))
                    for covered in range(column, min(span.stop, width)):
                        texts[covered] = cell.text
            for above, text in zip(parts, texts, strict=True):
                above += [text] * bool(text)
        return list(map(" ".join, parts))

    def _first_header(self) -> int:
        sample = list(map(self.text_row, self._numbers[:SAMPLE_ROWS]))
        found = find_header(sample)
        # A small table above a wider one looks like a note, unless the file marks its header.
        return next((at for at in range(found) if self._is_marked_header(at)), found)

    def _is_marked_header(self, at: int) -> bool:
        """Whether a row of several names is bold, right above one that is not."""
        row, below = self._numbers[at : at + 2]
        is_full = len(self._filled(row)) > 1 and not self.text_row(row).has_values
        return (
            is_full
            and below == row + 1
            and self._is_bold(row)
            and not any(cell.style.is_bold for cell in self._filled(below))
        )

    def _table(self, start: int, header: int) -> SheetTable:
        """A table without its body, given where it starts and one row of its header, as positions among the rows."""
        numbers, top, bottom = self._numbers, header, header
        while top > start and bottom - top + 1 < _TALLEST_HEADER and self._is_above_names(top - 1):
            top -= 1
        while bottom - top + 1 < _TALLEST_HEADER and (self._is_above_names(bottom) or self._reaches_down(bottom)):
            bottom += 1
        if top == bottom and self._is_data(header):
            return SheetTable(numbers[start:header], [], [])
        return SheetTable(numbers[start:top], numbers[top : bottom + 1], [])

    def _is_above_names(self, at: int) -> bool:
        """Whether a row has cells that are merged above several names, as 2025 may be above Q1 and Q2."""
        row, below = self._numbers[at], self._numbers[at] + 1
        if below not in self._rows:
            return False
        own, under = self.text_row(row).columns, self.text_row(below).columns
        groups = {
            merge.columns[0]
            for merge in self.merges_from(row)
            if bisect_left(under, merge.columns.stop) - bisect_left(under, merge.columns[0]) > 1
        }
        single = set(own) - groups
        if not groups or (len(own) == 1 and own[0] <= under[0]):  # a title
            return False
        if self._is_bold(below) or not self.text_row(below).has_values:
            return self._is_bold(below) or single.isdisjoint(under)
        return bool(single) and single.isdisjoint(under)

    def _reaches_down(self, at: int) -> bool:
        """Whether a name is merged into the next row, which has only words, such as the units of the others."""
        row, below = self._numbers[at], self._numbers[at] + 1
        is_tall = below in self._rows and any(len(merge.rows) == 2 for merge in self.merges_from(row))
        return is_tall and not (self.text_row(row).has_values or self.text_row(below).has_values)

    def _is_data(self, at: int) -> bool:
        """Whether what seems to be the header is a row like the others, as in a form or a bare list."""
        row, *body = map(self.text_row, self._numbers[at : at + _ROWS_COMPARED])
        if len(row.filled) == 2 and row.filled[0].endswith(":") and not row.filled[1].endswith(":"):
            return True
        if self._is_bold(row.number) and body and not self._is_bold(body[0].number):
            return False
        if not has_header(row, body):
            return True
        values = [cell for cell in self._filled(row.number) if cell.kind != "text"]
        is_series = len(values) > 1 and len({cell.kind for cell in values}) == 1 and _ascend(values)
        is_alike = bool(body) and all(
            self.cell(row.number, column).kind == cell.kind
            for column, cell in enumerate(self._rows[body[0].number])
            if cell.text
        )
        return bool(values) and row.has_values and is_alike and not is_series

    def _next_header(self, at: int, table: SheetTable) -> int | None:
        """The position of another table's header, if that table begins here, below a blank row."""
        numbers = self._numbers
        if numbers[at] == numbers[at - 1] + 1:
            return None
        candidates = range(at, min(at + _TITLE_ROWS + 1, len(numbers) - 1))
        header = next((one for one in candidates if len(self._filled(numbers[one])) > 1), None)
        if header is None or numbers[header + 1] != numbers[header] + 1:
            return None
        row, below = numbers[header : header + 2]
        if self._is_above_names(header) and not self.text_row(row).has_values:
            return header
        if table.header and self.text_row(row).cells == self.text_row(table.header[-1]).cells:
            return header
        if self.text_row(row).has_values:
            return None
        is_marked = self._is_bold(row) and not self._is_bold(below)
        if not is_marked and table.header and self._is_bold(table.header[-1]):
            return None
        return header if self._names_values(row, below, table.body[-_ROWS_COMPARED:], is_marked) else None

    def _names_values(self, row: int, below: int, above: Sequence[int], is_marked: bool) -> bool:
        """Whether a row has words over the numbers and dates below it, and they are no placeholders such as n/a."""
        columns = [column for column, cell in enumerate(self._rows[below]) if cell.kind != "text"]
        if not columns:
            return is_marked and self.text_row(row).columns == self.text_row(below).columns
        words = [self.cell(row, column).text for column in columns]
        known = {self.cell(other, column).text for other in above for column in columns}
        if is_marked:
            return any(words)
        return len(set(words)) == len(words) and known.isdisjoint(words) and all(map(_is_name, words))

    def _filled(self, row: int) -> list[Cell]:
        return [cell for cell in self._rows[row] if cell.text]

    def _is_bold(self, row: int) -> bool:
        return all(cell.style.is_bold for cell in self._filled(row))


def _ascend(cells: Sequence[Cell]) -> bool:
    """Whether they could be the steps of a scale, such as months or sizes. Of two numbers the longer is the larger."""
    return all((len(one.value), one.value) < (len(other.value), other.value) for one, other in pairwise(cells))


def _is_name(text: str) -> bool:
    """Whether it is capitalised as a column's name is, or in a script without capitals."""
    return text[:1].isalpha() and not text[0].islower() and not (len(text) <= 4 and text.isupper())
