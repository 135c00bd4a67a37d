"""The one form that a table takes in a section's text, whatever the format: a Markdown pipe table."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from memorybot.text import one_line

PIPE = re.compile(r"(?<!\\)\|")  # between cells: one within a cell is escaped
_LINE = re.compile(r"^.*$", re.MULTILINE)
_MARGIN = " \t>"  # a table may stand in a list or a block quote
_DELIMITER = re.compile(r"[ \t>]*+\|?\s*+:?-++:?\s*+(?:\|\s*+:?-++:?\s*+)*+\|?\s*+")
_FENCE = re.compile(r"[ \t>]*+(?:[-*+] ++|\d++[.)] ++)?(`{3,}+(?!.*`)|~{3,}+(?!.*~))(.*)")


class PipeTable(NamedTuple):
    """A table that was found in a text."""

    start: int  # the offset of its header in the text
    lines: list[str]  # the header, the delimiter row of dashes, then the rows

    @property
    def end(self) -> int:
        return self.start + sum(map(len, self.lines)) + len(self.lines) - 1


def pipe_table(rows: Sequence[Sequence[str]], header_rows: int = 1) -> str:
    """Write rows of cells as a table, to stand between blank lines in a section's text.

    The reader has put each cell in its column: a blank one is "", and a merged one is repeated wherever it reaches.
    Several header rows become one, so "2024" above "Q1" is "2024 Q1". With none, the header's cells are blank.
    """
    width = max(map(len, rows), default=0)
    if not any(cell.strip() for row in rows for cell in row):
        return ""
    header = [" ".join(dict.fromkeys(cells)) for cells in zip_longest(*rows[:header_rows], fillvalue="")]
    body = [row for row in rows[header_rows:] if any(cell.strip() for cell in row)]
    return "\n".join(pipe_row(row, width) for row in [header, ["---"] * width, *body])


def pipe_row(cells: Sequence[str], width: int = 0) -> str:
    """Write one row, with blank cells up to `width`."""
    texts = [one_line(cell).replace("|", r"\|") for cell in [*cells, *[""] * (width - len(cells))]]
    return "|" + "".join(f" {text} |" if text else " |" for text in texts)


def cells_of(line: str) -> list[str]:
    """The cells of a row, with or without its outer pipes."""
    cells = PIPE.split(line.lstrip(_MARGIN).rstrip().removeprefix("|"))
    return [cell.strip().replace(r"\|", "|") for cell in (cells if cells[-1] else cells[:-1])]


def find_tables(text: str) -> Iterator[PipeTable]:
    """Yield the tables of a text, except those in code fences. A table ends at the first line without a pipe."""
    if "|" not in text or "-" not in text:
        return
    table: PipeTable | None = None
    above = fence = ""
    for found in _LINE.finditer(text):
        line = found[0]
        if table and "|" in line:
            table.lines.append(line)
            continue
        if table:
            yield table
            table = None
        if mark := _FENCE.match(line):
            is_closing = mark[1].startswith(fence) and not mark[2].strip()
            fence = mark[1] if not fence else "" if is_closing else fence
        elif not fence and _is_header(above, line):
            table = PipeTable(found.start() - len(above) - 1, [above, line])
        above = line
    if table:
        yield table


def _is_header(line: str, below: str) -> bool:
    has_pipes = "|" in line and "|" in below
    return has_pipes and bool(_DELIMITER.fullmatch(below)) and len(cells_of(line)) == len(cells_of(below))
