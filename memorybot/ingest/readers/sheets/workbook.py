"""A workbook's cells as every format's reader collects them, within the limits on their number and their text."""

from dataclasses import dataclass, field
from typing import NamedTuple

from memorybot.config import Limits
from memorybot.ingest.capacity import PASSAGES, WORKBOOK_CELLS, WORKBOOK_CHARACTERS
from memorybot.ingest.readers.sheets.cells import BLANK, Cell
from memorybot.text import one_line


class Merge(NamedTuple):
    """Merged cells. Rows count from 1, as they are cited, and columns from 0."""

    rows: range
    columns: range


@dataclass
class Budget:
    """Counts what a workbook expands to. A few bytes can repeat a cell, or refer to a long text, without end."""

    limits: Limits
    rows: int = 0
    cells: int = 0
    characters: int = 0

    def check(self, cells: int, characters: int = 0) -> None:
        """Raise SourceError unless so many more are within the limits."""
        WORKBOOK_CELLS.check(self.cells + cells, self.limits)
        WORKBOOK_CHARACTERS.check(self.characters + characters, self.limits)

    def spend(self, cells: int, characters: int = 0, rows: int = 0) -> None:
        self.check(cells, characters)
        PASSAGES.check(self.rows + rows, self.limits)
        self.rows += rows
        self.cells += cells
        self.characters += characters


@dataclass
class Sheet:
    name: str
    is_hidden: bool
    budget: Budget
    rows: dict[int, list[Cell]] = field(default_factory=dict)  # those that are not blank, up to their last filled cell
    merges: list[Merge] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    comments: dict[int, dict[int, str]] = field(default_factory=dict)  # by row and column

    def add_row(self, number: int, cells: dict[int, Cell], is_hidden: bool = False, times: int = 1) -> None:
        """Add a row, given its cells by column, or so many equal rows."""
        if not (filled := {column: cell for column, cell in cells.items() if cell.text}):
            return
        width = max(filled) + 1
        self.budget.spend(times * width, times * sum(len(cell.text) for cell in filled.values()), times)
        row = [filled.get(column, BLANK) for column in range(width)]
        self.rows.update(dict.fromkeys(range(number, number + times), row))
        if is_hidden:
            self.hidden_rows.update(range(number, number + times))

    def add_comment(self, row: int, column: int, text: str) -> None:
        """Add text that stands beside a cell."""
        self.budget.spend(column + 1, len(text))
        beside = self.comments.setdefault(row, {})
        beside[column] = f"{beside.get(column, '')} {text}".strip()


@dataclass
class Workbook:
    budget: Budget
    sheets: list[Sheet] = field(default_factory=list)

    def add_sheet(self, name: str, is_hidden: bool) -> Sheet:
        self.sheets.append(Sheet(one_line(name, 100) or f"Sheet{len(self.sheets) + 1}", is_hidden, self.budget))
        return self.sheets[-1]


def comment(author: str, text: str) -> str:
    """Mark a comment as one. Excel begins its text with the author's name."""
    text = one_line(text.removeprefix(f"{author}:"))
    return f"[Comment by {one_line(author, 80)}: {text}]" if author.strip() else f"[Comment: {text}]"
