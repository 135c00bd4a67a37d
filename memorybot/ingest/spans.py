"""Fills in the cells that rowspan and colspan stand for, so that each value stays under its header."""

import copy
import re
from collections.abc import Callable, Iterator

from bs4 import BeautifulSoup, Tag

_MAX_FILLED_CELLS = 100_000  # a few bytes of HTML can span millions of cells
_MAX_COLSPAN = 100
_LONGEST_REPEATED = 500  # in characters of HTML
_NOT_REPEATED = ["table", "h1", "h2", "h3", "h4", "h5", "h6"]  # such a cell lays out the page


def fill_spans(soup: BeautifulSoup, is_hidden: Callable[[Tag], bool]) -> None:
    """Expand spanning cells in place: repeat one in each row that it spans, and add blanks for its columns."""
    spanning = soup.select("tr > [rowspan], tr > [colspan]")
    groups = {id(group): group for cell in spanning if cell.parent and (group := cell.parent.parent)}
    left = _MAX_FILLED_CELLS
    for group in groups.values():  # a span ends with its thead or tbody
        rows = [row for row in group.find_all("tr", recursive=False) if not is_hidden(row)]
        for _ in _fill_rows(rows, is_hidden):
            if not (left := left - 1):
                return


def _fill_rows(rows: list[Tag], is_hidden: Callable[[Tag], bool]) -> Iterator[None]:
    """Expand the spans of one row group. Yields once for each added cell, so that the caller can stop it."""
    blank = Tag(name="td")
    spans: dict[int, tuple[Tag, int]] = {}  # by column: what to fill in, and the row where that ends
    for number, row in enumerate(rows):
        cells = [cell for cell in row.find_all(["td", "th"], recursive=False) if not is_hidden(cell)]
        spans = {column: span for column, span in spans.items() if span[1] > number}
        column = 0
        for cell in cells:
            while column in spans:
                cell.insert_before(copy.copy(spans[column][0]))
                column += 1
                yield
            width = min(_pop_span(cell, "colspan") or 1, _MAX_COLSPAN)
            end = number + (_pop_span(cell, "rowspan") or len(rows))  # 0 means all the rest
            spans |= {column + offset: (blank, end) for offset in range(width)}
            if end > number + 1 and not cell.find(_NOT_REPEATED) and len(str(cell)) <= _LONGEST_REPEATED:
                spans[column] = (cell, end)
            column += 1
        last = max((place for place, (filler, _) in spans.items() if filler is not blank), default=-1)
        for place in range(column, last + 1):
            row.append(copy.copy(spans[place][0] if place in spans else blank))
            yield


def _pop_span(cell: Tag, name: str) -> int:
    """Remove a cell's rowspan or colspan attribute and return its value, which is 1 by default."""
    digits = re.match(r"\s*([0-9]{1,9})", str(cell.attrs.pop(name, "")))
    return int(digits[1]) if digits else 1
