"""Reads CSV and TSV: each row as `Header: value` lines, cited by the number that a spreadsheet shows for it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import NamedTuple

from memorybot.errors import SourceError
from memorybot.text import decode, one_line
from memorybot.types import Header, Row, Section

_SEPARATORS = "\t;,|"  # a tie goes to the earlier one
_NO_SEPARATOR = "\x1f"  # csv wants one even for a single column
_SAMPLE_ROWS = 100
_SAMPLE_CHARACTERS = 1_000_000
_MAX_NOTE_ROWS = 30
_LONGEST_NAME = 200  # a name is repeated in every row

_LINE = re.compile(r".*\n|.+")
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^"\n])"?[,;\t ]*(?:\n|\Z)', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^,;\t|\n]) *+"(?:[^"]++|"")*+(?:"|\Z)')
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_DECIMAL = re.compile(r"\W*[\d. ]+,\d+\W*")
# A number, an amount, a date or a time. A year alone often names a column.
_VALUE = re.compile(r"(?!(?:19|20)\d\d$)\W*\d[\d\WTZ]*")


class _Row(NamedTuple):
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


def read(data: bytes) -> Iterator[Section]:
    text = decode(data)
    if declared := _DECLARED_SEPARATOR.match(text):  # Excel does not show this line, or count it
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _choose_separator(text)
    rows = _rows(text, separator)
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not sample:
        return
    start = _find_header(sample)
    header, body = sample[start], sample[start + 1 :]
    if start:
        yield _as_text(sample[:start], separator)
    names = _column_names(header.cells)
    table = Header(tuple(one_line(cell, _LONGEST_NAME) for cell in header.cells), separator=separator)
    if all(map(_VALUE.fullmatch, header.filled)) and not _has_blank_corner(header, body):  # there is no header
        names, body, table = [], sample[start:], table._replace(names=())
    elif not body or any(len(cell) > _LONGEST_NAME for cell in header.cells):
        yield replace(_as_text([header], separator), row=Row(table, header.number))
    for row in chain(body, rows):
        lines = (
            f"{names[column] if column < len(names) else _unnamed(column)}: {cell}"
            for column, cell in enumerate(row.cells)
            if cell
        )
        yield Section("\n".join(lines), place=f"row {row.number}", row=Row(table, row.number, tuple(row.cells)))


def _choose_separator(text: str) -> str:
    """Detect the separator: the one found on the most consecutive lines.

    A comma in notes or in values seldom appears in the header too.
    """
    unquoted = _QUOTED_CELL.sub("cell", text[:_SAMPLE_CHARACTERS])
    lines = list(islice((line for line in unquoted.split("\n") if line.strip()), _SAMPLE_ROWS))
    first_split_line = next((line for line in lines if ";" in line or "\t" in line), "")
    if not _DECIMAL_COMMA.search(
        first_split_line
    ):  # it may be a header, so decimals below it do not vote for the comma
        lines = [_DECIMAL_COMMA.sub(".", line) if ";" in line or "\t" in line else line for line in lines]

    def score(separator: str) -> tuple[int, int, int, list[bool]]:
        splits = [separator in line for line in lines]
        longest_run = max((sum(run) for _, run in groupby(splits)), default=0)
        unlike_prose = sum(separator in line.replace(f"{separator} ", "") for line in lines)
        return longest_run, unlike_prose, sum(splits), splits

    separator = max(_SEPARATORS, key=score)
    return _NO_SEPARATOR if _is_one_column(lines, separator) else separator


def _is_one_column(lines: Sequence[str], separator: str) -> bool:
    """Whether the separator is only punctuation in some of the values."""
    split = [line for line in lines if separator in line]
    if not split:
        return True
    if all(map(_DECIMAL.fullmatch, split)) and len(split) < len(lines):
        return True
    above = lines.index(split[0])
    return above > 0 and (above > _MAX_NOTE_ROWS or len(split) == 1 or 2 * len(split) <= len(lines) - above)


def _rows(text: str, separator: str) -> Iterator[_Row]:
    """Yield the rows that are not blank."""
    csv.field_size_limit(2**31 - 1)
    row_lines: list[str] = []

    def lines() -> Iterator[str]:
        for line in _LINE.finditer(text):
            row_lines.append(line[0])
            yield line[0]

    for number, cells in enumerate(csv.reader(lines(), delimiter=separator, skipinitialspace=True), 1):
        if len(row_lines) > 1:
            _check_quotes(row_lines, separator, number)
        row_lines.clear()
        if any(cells := [cell.strip() for cell in cells]):
            yield _Row(number, cells)


def _check_quotes(row_lines: Sequence[str], separator: str, number: int) -> None:
    """Raise SourceError if a row of several lines has an unclosed quote, which would swallow the rows below."""
    spaces_after_quote = re.compile(f'(?<=") +(?={re.escape(separator)}|$)')
    tidy = (spaces_after_quote.sub("", line) for line in row_lines)
    try:
        list(csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise SourceError(
            f"A quote that opens in row {number} is not closed where its cell ends.",
            'Close it, and write a quote inside a cell as "".',
        ) from error


def _find_header(sample: Sequence[_Row]) -> int:
    """Return the index of the header: the first row that is not a title or a note."""
    widths = sorted(len(row.filled) for row in sample)
    full_width = widths[len(widths) * 3 // 4]  # the widest may be one overlong row
    for index, row in enumerate(sample[:_MAX_NOTE_ROWS]):
        below = sample[index + 1 :]
        first_full = next((at for at, other in enumerate(below) if len(other.filled) >= full_width), None)
        if first_full is None or not _is_note(row, below[: first_full + 1], below[first_full + 1 :]):
            return index
    return 0


def _is_note(row: _Row, down_to_full: Sequence[_Row], rest: Sequence[_Row]) -> bool:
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


def _has_blank_corner(row: _Row, below: Sequence[_Row]) -> bool:
    """Whether the rows below have labels to the left of this one, as in a table of items by months."""
    return 2 * sum(other.columns[0] < row.columns[0] for other in below) > len(below)


def _is_shaped_like_the_data(row: _Row, next_row: _Row, data: Sequence[_Row]) -> bool:
    """Whether many data rows fill the same columns as this row. Wider rows then only have remarks beside them."""
    alike = sum(other.columns == row.columns for other in data)
    return 4 * alike >= len(data) or (alike > 0 and next_row.columns == row.columns)


def _column_names(cells: Sequence[str]) -> list[str]:
    """Make the header's cells into names, numbering those that are blank or repeated."""
    seen: Counter[str] = Counter()
    names = []
    for column, cell in enumerate(cells):
        name = one_line(cell, _LONGEST_NAME) or _unnamed(column)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _unnamed(column: int) -> str:
    return f"Column {column + 1}"


def _as_text(rows: Sequence[_Row], separator: str) -> Section:
    """Make one plain section of rows that are not records, such as the notes above the header."""
    first, last = rows[0].number, rows[-1].number
    delimiter = f"{separator.strip()} "
    text = "\n".join(delimiter.join(row.filled) for row in rows)
    return Section(text, place=f"row {first}" if first == last else f"rows {first}-{last}")
