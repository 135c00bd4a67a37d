"""Gathers Rich Text's paragraphs into tables. A file has no tables as such, only rows that follow each other."""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import pairwise

from memorybot.ingest.readers.office.prose import Block
from memorybot.ingest.readers.office.tables import Cell, Tables

_DEEPEST = 10  # tables that are nested deeper join the one around them


@dataclass
class RowLayout:
    """The places of a row's cells, which a file may give before or after their text."""

    left: int = 0
    rights: list[int] = field(default_factory=list)
    merges: dict[int, str] = field(default_factory=dict)  # by cell: clmrg to join the last one, clvmrg the one above
    is_header: bool = False

    def set(self, word: str, number: int) -> None:
        if word == "cellx":
            self.rights.append(number)
        elif word in ("clmrg", "clvmrg"):
            self.merges[len(self.rights)] = word
        elif word == "trleft":
            self.left = number
        elif word == "trhdr":
            self.is_header = True


@dataclass
class _Table:
    rows: list[tuple[list[Cell], RowLayout]] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)  # of the cell that is being read


class Flow:
    """Takes paragraphs and the ends of cells and rows, each with its depth: 0 outside tables, 1 in one, and so on."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._open = [_Table()]  # the first stands for the page
        self._layouts: dict[bool, RowLayout] = {}  # a row without a layout of its own has that of the last one
        self._latest = RowLayout()

    def add(self, block: Block, depth: int) -> None:
        table = self._at(depth)
        if block.text or block.asides:
            table.blocks.append(block)

    def begin_layout(self, is_nested: bool) -> None:
        self._latest = self._layouts[is_nested] = RowLayout()

    def set_layout(self, word: str, number: int) -> None:
        self._latest.set(word, number)

    def end_cell(self, depth: int) -> None:
        table = self._at(depth)
        table.cells.append(Cell(table.blocks))
        table.blocks = []

    def end_row(self, depth: int) -> None:
        table = self._at(depth)
        if table.blocks:
            self.end_cell(depth)
        if table.cells:
            table.rows.append((table.cells, self._layouts.get(depth > 1, RowLayout())))
            table.cells = []

    @property
    def row_depth(self) -> int:
        """The depth of the innermost row that has begun and not ended."""
        return max((depth for depth, table in enumerate(self._open) if table.cells), default=0)

    def finish(self) -> list[Block]:
        return self._at(0).blocks

    def _at(self, depth: int) -> _Table:
        depth = min(depth, _DEEPEST)
        while len(self._open) > depth + 1:
            self.end_row(len(self._open) - 1)
            rows = self._open.pop().rows
            self._open[-1].blocks += self._blocks(rows)
        self._open += [_Table() for _ in range(depth + 1 - len(self._open))]
        return self._open[depth]

    def _blocks(self, rows: list[tuple[list[Cell], RowLayout]]) -> list[Block]:
        """Lay rows over the columns that their borders make. A wide cell is one that reaches over several."""
        is_ragged = len({len(cells) for cells, _ in rows}) > 1
        is_measured = is_ragged and all(len(layout.rights) >= len(cells) for cells, layout in rows)
        edges = sorted({edge for cells, layout in rows for edge in [layout.left, *layout.rights[: len(cells)]]})
        grid: list[list[Cell]] = []
        header_rows = 0
        for cells, layout in rows:
            above = grid[-1] if grid else []
            line = self._tables.repeat(Cell(), bisect_left(edges, layout.left) if is_measured else 0)
            for place, cell in enumerate(cells):
                merge = "" if cell.text or cell.asides else layout.merges.get(place)
                if merge == "clvmrg" and len(line) < len(above):
                    line += self._tables.repeat(above[len(line)])
                else:
                    line += self._tables.repeat(line[-1]) if merge == "clmrg" and line else [cell]
                if is_measured:
                    line += self._tables.repeat(line[-1], bisect_left(edges, layout.rights[place]) - len(line))
            header_rows += header_rows == len(grid) and layout.is_header
            grid.append(line)
        widths = [right - left for left, right in pairwise(edges)] if is_measured else []
        return list(self._tables.blocks(grid, header_rows, widths))
