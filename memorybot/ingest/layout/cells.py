"""What ruled and unruled tables share: telling values from labels, finding the header, and going on over a page."""

import re
from collections.abc import Sequence

from memorybot.ingest.layout.elements import Block, Table, Word, overlap
from memorybot.ingest.layout.spelling import CELL_BREAK

_NUMBER = re.compile(r"[^\w]{0,4}\d[\d\s.,:/'’–-]*+[^\w]{0,4}(?:\[\w{1,3}\])*|[$€£]? ?[—–-] ?%?")
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-–/](?:20)?\d\d)?(?:\[\w{1,3}\])*")
_LINE_END_HYPHEN = re.compile(r"\w[-\u2010\xad]$")
MOST_HEADER_ROWS = 6


def is_number(text: str) -> bool:
    """Whether a cell is an amount, a date or a time in figures, or the dash that stands for none."""
    return bool(_NUMBER.fullmatch(text))


def has_values(row: Sequence[str]) -> bool:
    """Whether a row holds numbers or ticks, as a header does not. It may hold years."""
    return any((is_number(cell) and not _YEAR.fullmatch(cell)) or cell.startswith(("☒", "☐")) for cell in row)


def is_bold(words: Sequence[Word]) -> bool:
    return bool(words) and all(word.is_bold for word in words)


def join_lines(above: str, below: str) -> str:
    """Join two lines of a cell."""
    return above + CELL_BREAK + below if below and _LINE_END_HYPHEN.search(above[-2:]) else f"{above} {below}".strip()


def is_header_marked(rows: Sequence[Sequence[str]], bold: Sequence[bool]) -> bool:
    """Whether the first row differs as a header does: in bold type, or by a word above a column of numbers."""
    if len(rows) < 2:
        return False
    if bold[0] and not all(bold):
        return True
    for top, *cells in zip(*rows, strict=True):
        filled = [cell for cell in cells if cell]
        if top and not is_number(top) and 2 * sum(map(is_number, filled)) > len(filled):
            return not has_values(rows[0])
    return False


def carry_header(earlier: Sequence[Block], blocks: Sequence[Block]) -> None:
    """Give the table that opens a page the header of the one that closed the page before, if it goes on with it."""
    # A caption such as "continued", or a footnote, may stand between the two.
    above = next((block for block in earlier[:-4:-1] if isinstance(block, Table)), None)
    table = next((block for block in blocks[:2] if isinstance(block, Table)), None)
    if not (above and table and above.header_rows) or above.as_lines or table.is_header_marked:
        return
    is_adjacent = above is earlier[-1] and table is blocks[0]
    header = above.rows[: above.header_rows]
    places = [max(range(len(above.columns)), key=lambda at: overlap(one, above.columns[at])) for one in table.columns]
    if len(table.columns) == len(above.columns) and is_adjacent:
        # Facing pages have different margins.
        shift = table.columns[0][0] - above.columns[0][0]
        if all(
            overlap((a - shift, b - shift), to) > 0 for (a, b), to in zip(table.columns, above.columns, strict=True)
        ):
            places = list(range(len(places)))
    elif any(overlap(one, above.columns[at]) <= 0 for one, at in zip(table.columns, places, strict=True)):
        return
    if len(set(places)) < len(places) or table.rows[0] == header[0] or not (is_adjacent or has_values(table.rows[0])):
        return
    rows = [dict(zip(places, row, strict=True)) for row in table.rows]
    table.rows = header + [[row.get(at, "") for at in range(len(above.columns))] for row in rows]
    table.header_rows, table.columns, table.as_lines = above.header_rows, above.columns, []
