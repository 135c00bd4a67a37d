"""Reads CSV and TSV: each row as `Header: value` lines, cited by the number that a spreadsheet shows for it."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.capacity import CSV_CELLS, PASSAGES, STRUCTURED_MB
from memorybot.ingest.records import (
    LONGEST_NAME,
    MAX_NOTE_ROWS,
    SAMPLE_ROWS,
    TextRow,
    as_record,
    as_text,
    column_names,
    find_header,
    has_header,
)
from memorybot.text import decode, one_line
from memorybot.types import Header, Row, Section

_SEPARATORS = "\t;,|"  # a tie goes to the earlier one
_NO_SEPARATOR = "\x1f"  # csv wants one even for a single column
_SAMPLE_CHARACTERS = 1_000_000

_LINE = re.compile(r".*\n|.+")
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^"\n])"?[,;\t ]*(?:\n|\Z)', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^,;\t|\n]) *+"(?:[^"]++|"")*+(?:"|\Z)')
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_DECIMAL = re.compile(r"\W*[\d. ]+,\d+\W*")


def read(data: bytes, limits: Limits) -> Iterator[Section]:
    STRUCTURED_MB.check(len(data) / 1e6, limits)
    text = decode(data)
    if declared := _DECLARED_SEPARATOR.match(text):  # Excel does not show this line, or count it
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _choose_separator(text)
    _check_capacity(text, separator, limits)
    rows = _rows(text, separator)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        return
    start = find_header(sample)
    header, body = sample[start], sample[start + 1 :]
    if start:
        yield as_text(sample[:start], separator)
    names = column_names(header.cells)
    table = Header(tuple(one_line(cell, LONGEST_NAME) for cell in header.cells), separator=separator)
    if not has_header(header, body):
        names, body, table = [], sample[start:], table._replace(names=())
    elif not body or any(len(cell) > LONGEST_NAME for cell in header.cells):
        yield replace(as_text([header], separator), row=Row(table, header.number))
    for row in chain(body, rows):
        yield Section(
            as_record(names, row.cells), place=f"row {row.number}", row=Row(table, row.number, tuple(row.cells))
        )


def _check_capacity(text: str, separator: str, limits: Limits) -> None:
    """Refuse too many rows or cells before the first is used. Blank ones do not count, as exports are full of them."""
    lines = text.count("\n") + 1
    if lines <= PASSAGES.most(limits) and lines + text.count(separator) <= CSV_CELLS.most(limits):
        return
    for long_line in re.finditer(rf"(?m)^.{{{int(CSV_CELLS.most(limits))},}}", text):  # too wide to be parsed
        CSV_CELLS.check(long_line[0].count(separator), limits)
    cells = 0
    for below_header, row in enumerate(_rows(text, separator)):
        PASSAGES.check(below_header, limits)
        CSV_CELLS.check(cells := cells + len(row.filled), limits)


def _choose_separator(text: str) -> str:
    """Detect the separator: the one found on the most consecutive lines.

    A comma in notes or in values seldom appears in the header too.
    """
    unquoted = _QUOTED_CELL.sub("cell", text[:_SAMPLE_CHARACTERS])
    lines = list(islice((line for line in unquoted.split("\n") if line.strip()), SAMPLE_ROWS))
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
    return above > 0 and (above > MAX_NOTE_ROWS or len(split) == 1 or 2 * len(split) <= len(lines) - above)


def _rows(text: str, separator: str) -> Iterator[TextRow]:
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
            yield TextRow(number, cells)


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
