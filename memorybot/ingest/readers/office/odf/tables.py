"""Puts the cells of an OpenDocument table in their places."""

from collections.abc import Callable, Iterator

from memorybot.ingest.readers.office.elements import Element, attribute, integer, name_of
from memorybot.ingest.readers.office.prose import Block
from memorybot.ingest.readers.office.tables import Cell, Tables

_ROW_GROUPS = {"table:table-header-rows", "table:table-rows", "table:table-row-group"}

Read = Callable[[Element], Iterator[Block]]
_Spans = dict[int, tuple[Cell, int]]  # by column: the merged cell that reaches it, and the row where that ends


def table_blocks(table: Element, read: Read, tables: Tables) -> Iterator[Block]:
    """Read a table. `read` reads the content of a cell."""
    grid: list[list[Cell]] = []
    spans: _Spans = {}
    header_rows = 0
    for row in _rows(table):
        cells = _cells(row, len(grid), spans, read, tables)
        header_rows += header_rows == len(grid) and name_of(row.getparent()) == "table:table-header-rows"
        grid.append(cells)
        for _ in range(_count(row, "rows-repeated") - 1 if any(cell.text for cell in cells) else 0):
            grid.append([Cell(tables.repeat(cell)[0].blocks) for cell in cells])
    return tables.blocks(grid, header_rows)


def _rows(parent: Element) -> Iterator[Element]:
    for child in parent:
        if name_of(child) == "table:table-row":
            yield child
        elif name_of(child) in _ROW_GROUPS:
            yield from _rows(child)


def _cells(row: Element, number: int, spans: _Spans, read: Read, tables: Tables) -> list[Cell]:
    cells: list[Cell] = []
    for element in row:
        times = _count(element, "columns-repeated")
        if name_of(element) == "table:covered-table-cell":
            for _ in range(times):
                cell, end = spans.get(len(cells), (Cell(), 0))
                cells += tables.repeat(cell if number < end else Cell())
        elif name_of(element) == "table:table-cell":
            cell = Cell(list(read(element)))
            width, end = _count(element, "columns-spanned"), number + _count(element, "rows-spanned")
            tables.repeat(cell, width - 1)
            spans |= dict.fromkeys(range(len(cells), len(cells) + width), (cell, end))
            cells += [cell, *(Cell(same.blocks) for same in tables.repeat(cell, times - 1))]
    return cells


def _count(element: Element, name: str) -> int:
    return max(integer(attribute(element, f"table:number-{name}")), 1)
