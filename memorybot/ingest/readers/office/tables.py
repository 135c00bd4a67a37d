"""Writes a grid of cells as a table, or as paragraphs where it only lays out the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from memorybot.errors import SourceError
from memorybot.ingest.pipe_tables import pipe_table
from memorybot.ingest.readers.office.prose import BODY_LEVEL, Block, texts
from memorybot.text import one_line

_MOST_FILLED = 20_000_000  # characters in one file; a few bytes can span or repeat millions of cells
_CELL_COST = 10
_LONGEST_REPEATED = 500
_LONGEST_NESTED = 500
_MOST_HEADER_ROWS = 3
_SLIVER = 100  # in twentieths of a point


@dataclass(frozen=True, eq=False)
class Cell:
    """A cell's content. In a grid, a merged cell is the same object in each place that it covers."""

    blocks: Sequence[Block] = ()

    @cached_property
    def text(self) -> str:
        return " / ".join(_on_one_line(block) for block in self.blocks if block.text and not _is_long_table(block))

    @property
    def asides(self) -> list[str]:
        return [text for block in self.blocks for text in (texts([block]) if _is_long_table(block) else block.asides)]


Grid = Sequence[Sequence[Cell]]


class Tables:
    """Writes the tables of one file, and limits how much their merged and repeated cells add to it."""

    def __init__(self) -> None:
        self._left = _MOST_FILLED

    def spend(self, characters: int) -> None:
        self._left -= max(characters, 0)
        if self._left < 0:
            raise SourceError(
                f"Its merged and repeated cells fill more than the limit of {_MOST_FILLED:,} characters.",
                "Split it into parts, or save its tables as a spreadsheet.",
            )

    def repeat(self, cell: Cell, times: int = 1) -> list[Cell]:
        """Return a cell for each further place that it covers."""
        self.spend(times * (min(len(cell.text), _LONGEST_REPEATED) + _CELL_COST))
        return [cell] * times

    def blocks(self, grid: Grid, header_rows: int = 0, widths: Sequence[int] = ()) -> Iterator[Block]:
        """Write a grid. `header_rows` is how many the file marks as such, and `widths` has each column's width."""
        width = max(map(len, grid), default=0)
        grid = _without_slivers([[*row, *self.repeat(Cell(), width - len(row))] for row in grid], widths)
        cells = list(dict.fromkeys(cell for row in grid for cell in row))
        is_filled = [any(cell.text for cell in row) for row in grid]
        rows = [row for row, filled in zip(grid, is_filled, strict=True) if filled]
        header_rows = sum(is_filled[:header_rows])
        if _is_layout(rows):
            yield from (block for cell in cells for block in cell.blocks)
            return
        while len(set(rows[0])) == 1:  # a title across the table
            yield Block(rows.pop(0)[0].text)
            header_rows -= 1
        if not 0 < header_rows < len(rows):  # some authors mark every row
            header_rows = _header_rows(rows)
        lines = _texts(rows)
        text = pipe_table(lines, header_rows) if len(rows) > 1 else " | ".join(lines[0]).strip()
        places = _places(rows, lines, header_rows)
        asides = [_placed(aside, places.get(cell, "")) for cell in cells for aside in cell.asides]
        yield Block(text, asides=asides, is_table=len(rows) > 1)


def _without_slivers(grid: Grid, widths: Sequence[int]) -> Grid:
    """Drop the columns that no cell has to itself, and that exist only because rows' borders are not quite aligned."""
    kept: list[int] = []
    width = len(grid[0]) if grid else 0
    for column in range(width):
        is_sliver = column < len(widths) and 0 < widths[column] < _SLIVER
        neighbours = [*kept[-1:], column + 1] if is_sliver and column + 1 < width else kept[-1:]
        is_covered = (
            any(row[column] is row[other] for other in neighbours) or (is_sliver and not row[column].text)
            for row in grid
        )
        if not all(is_covered):
            kept.append(column)
    return [[row[column] for column in kept] for row in grid]


def _is_layout(rows: Grid) -> bool:
    """Whether a table has one column, or stretches of the document side by side."""
    if all(len(set(row)) == 1 for row in rows):
        return True
    if len(rows) == 1:
        return any(len(cell.blocks) > 1 or len(cell.text) > _LONGEST_REPEATED or cell.asides for cell in rows[0])
    return 2 * sum(any(map(_has_section, set(row))) for row in rows) >= len(rows) and not _has_labels(rows[0])


def _has_section(cell: Cell) -> bool:
    return len({block.level < BODY_LEVEL for block in cell.blocks if block.text}) == 2


def _has_labels(row: Sequence[Cell]) -> bool:
    return len(set(row)) > 1 and all(len(cell.blocks) == 1 and cell.text for cell in row)


def _header_rows(rows: Grid) -> int:
    """Count the header's rows: the first, and each that only divides the merged cells above it."""
    count = 1
    while count < min(_MOST_HEADER_ROWS, len(rows) - 1):
        above, below = rows[count - 1], rows[count]
        under: dict[Cell, set[Cell]] = {}
        for upper, lower in zip(above, below, strict=True):
            under.setdefault(upper, set()).add(lower)
        undivided = [(upper, *lowers) for upper, lowers in under.items() if len(lowers) == 1]
        if not 0 < len(undivided) < len(under):
            break
        if not all(upper is lower or not (upper.text and lower.text) for upper, lower in undivided):
            break
        if all(upper is not lower and (upper.text or lower.text) for upper, lower in undivided) and any(
            cell.text[:1].isdigit() for cell in below
        ):
            break  # a row of values with a blank among them
        count += 1
    return count


def _texts(rows: Grid) -> list[list[str]]:
    """Return each place's text. A long merged cell is whole in its first place, and cut short in the others."""
    further: dict[Cell, str] = {}
    lines: list[list[str]] = []
    for row in rows:
        lines.append([])
        for cell in row:
            lines[-1].append(further.get(cell, cell.text))
            if cell not in further:
                further[cell] = cell.text if len(cell.text) <= _LONGEST_REPEATED else one_line(cell.text, 80)
    return lines


def _places(rows: Grid, lines: Sequence[Sequence[str]], header_rows: int) -> dict[Cell, str]:
    """Name the row and the column of each cell that has notes, since those stand after the whole table."""
    places: dict[Cell, str] = {}
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            if cell not in places and cell.asides:
                names = [lines[number][0] * (number >= header_rows), *(line[column] for line in lines[:header_rows])]
                places[cell] = ", ".join(one_line(name, 60) for name in dict.fromkeys(names) if name)
    return places


def _placed(aside: str, place: str) -> str:
    gap = "\n\n" if aside.startswith("|") else " "  # a table needs lines of its own
    return f"({place}){gap}{aside}" if place else aside


def _is_long_table(block: Block) -> bool:
    """Whether a nested table is better off after the outer one, where it can be cut by row."""
    return block.is_table and len(block.text) > _LONGEST_NESTED


def _on_one_line(block: Block) -> str:
    if not block.is_table:
        return one_line(block.text)
    header, _, *body = block.text.split("\n")
    return "(" + "; ".join(line[1:-1].strip() for line in (header, *body)) + ")"
