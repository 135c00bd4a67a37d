"""Finds the header among the rows of a CSV file or a sheet, and writes each row as `Header: value` lines."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memorybot.text import one_line
from memorybot.types import Section

SAMPLE_ROWS = 100
MAX_NOTE_ROWS = 30
LONGEST_NAME = 200  # a name is repeated in every row

# A number, an amount, a date or a time. A year alone often names a column.
_VALUE = re.compile(r"(?!(?:19|20)\d\d$)\W*\d[\d\WTZ]*")


class TextRow(NamedTuple):
    """A row's number, from 1, and its stripped cells."""

    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def columns(self) -> list[int]:
        """The indexes of the filled cells."""
        return [column for column, cell in enumerate(self.cells) if cell]

    @property
    def has_values(self) -> bool:
        """Whether a cell holds a number, an amount, a date or a time, as a header seldom does."""
        return any(map(_VALUE.fullmatch, self.cells))


def find_header(sample: Sequence[TextRow]) -> int:
    """Return the index of the header: the first row that is not a title or a note."""
    widths = sorted(len(row.filled) for row in sample)
    full_width = widths[len(widths) * 3 // 4]  # the widest may be one overlong row
    for index, row in enumerate(sample[:MAX_NOTE_ROWS]):
        below = sample[index + 1 :]
        first_full = next((at for at, other in enumerate(below) if len(other.filled) >= full_width), None)
        if first_full is None or not _is_note(row, below[: first_full + 1], below[first_full + 1 :]):
            return index
    return 0


def _is_note(row: TextRow, down_to_full: Sequence[TextRow], rest: Sequence[TextRow]) -> bool:
    """Whether a row is a title or a note, because the next row of full width makes a better header.

    `down_to_full` is the rows below it, up to and including that one, and `rest` is those after.
    """
    full = down_to_full[-1]
    width, full_width = len(row.filled), len(full.filled)
    is_set_apart = full.number - row.number > len(down_to_full)
    if width == 1 < full_width:
        # In two columns, a header with one blank name looks just like a padded title.
        is_header = len(row.cells) == full_width == 2 and not is_set_apart and (full.has_values or not row.cells[0])
        return not is_header
    if full.has_values or not rest:
        return False
    is_labelled = row.filled[0].endswith(":")  # such as "Exported:,2024-05-01"
    if width >= full_width:
        return is_set_apart and (row.has_values or is_labelled)
    if is_set_apart or is_labelled:
        return True
    if width == full_width - 1 and _has_blank_corner(row, [*down_to_full, *rest]):
        return False
    if not row.has_values and _is_shaped_like_the_data(row, down_to_full[0], rest):
        return False
    return 2 * width <= full_width or row.has_values or rest[0].has_values


def _has_blank_corner(row: TextRow, below: Sequence[TextRow]) -> bool:
    """Whether the rows below have labels to the left of this one, as in a table of items by months."""
    return 2 * sum(other.columns[0] < row.columns[0] for other in below) > len(below)


def _is_shaped_like_the_data(row: TextRow, next_row: TextRow, data: Sequence[TextRow]) -> bool:
    """Whether many data rows fill the same columns as this row. Wider rows then only have remarks beside them."""
    alike = sum(other.columns == row.columns for other in data)
    return 4 * alike >= len(data) or (alike > 0 and next_row.columns == row.columns)


def column_names(cells: Sequence[str]) -> list[str]:
    """Make the header's cells into names, numbering those that are blank or repeated."""
    seen: Counter[str] = Counter()
    names = []
    for column, cell in enumerate(cells):
        name = one_line(cell, LONGEST_NAME) or _unnamed(column)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _unnamed(column: int) -> str:
    return f"Column {column + 1}"


def as_text(rows: Sequence[TextRow], separator: str) -> Section:
    """Make one plain section of rows that are not records, such as the notes above the header."""
    first, last = rows[0].number, rows[-1].number
    delimiter = f"{separator.strip()} "
    text = "\n".join(delimiter.join(row.filled) for row in rows)
    return Section(text, place=f"row {first}" if first == last else f"rows {first}-{last}")


def has_header(header: TextRow, body: Sequence[TextRow]) -> bool:
    """Whether the row that `find_header` chose names the columns, and is not already data."""
    return not all(map(_VALUE.fullmatch, header.filled)) or _has_blank_corner(header, body)


def as_record(names: Sequence[str], cells: Iterable[str]) -> str:
    """Write a row's filled cells, each after the name of its column."""
    return "\n".join(
        f"{names[column] if column < len(names) else _unnamed(column)}: {cell}"
        for column, cell in enumerate(cells)
        if cell
    )
