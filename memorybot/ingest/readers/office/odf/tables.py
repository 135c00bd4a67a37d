"""Puts the cells of an OpenDocument table in their places."""

from collections.abc import Callable, Iterable, Iterator

from memorybot.ingest.readers.office.elements import Element, attribute, find_all, integer, name_of
from memorybot.ingest.readers.office.prose import Block
from memorybot.ingest.readers.office.tables import Cell, Tables

_ROW_GROUPS = {"table:table-header-rows", "table:table-rows", "table:table-row-group"}
_IN_COLUMNS = {"table:table-column", "table:table-cell", "table:covered-table-cell"}

Read = Callable[[Element], Iterator[Block]]
_Spans = dict[int, tuple[Cell, int]]  # by column: the merged cell that reaches it, and the row where that ends


def table_blocks(table: Element, read: Read, tables: Tables) -> Iterator[Block]:
    """Read a table. `read` reads the content of a cell."""
    grid: list[list[Cell]] = []
    spans: _Spans = {}
    header_rows = 0
    rows = list(_rows(table))
    width = max([_width(find_all(table, "table:table-column")), *map(_width, rows)])
    for row in rows:
        cells = _cells(row, len(grid), width - _width(row), spans, read, tables)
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


def _width(elements: Iterable[Element]) -> int:
    return sum(_count(element, "columns-repeated") for element in elements if name_of(element) in _IN_COLUMNS)


def _cells(row: Element, number: int, omitted: int, spans: _Spans, read: Read, tables: Tables) -> list[Cell]:
    """Read a row that is `omitted` cells short. Some writers, such as pandoc, leave out those that a merge covers."""
    cells: list[Cell] = []

    def fill_omitted() -> None:
        nonlocal omitted
        while omitted and len(cells) in spans and number < spans[len(cells)][1]:
            cells.extend(tables.repeat(spans[len(cells)][0]))
            omitted -= 1

    for element in row:
        times = _count(element, "columns-repeated")
        if name_of(element) == "table:covered-table-cell":
            for _ in range(times):
                cell, end = spans.get(len(cells), (Cell(), 0))
                cells += tables.repeat(cell if number < end else Cell())
        elif name_of(element) == "table:table-cell":
            fill_omitted()
            cell = Cell(list(read(element)))
            width, end = _count(element, "columns-spanned"), number + _count(element, "rows-spanned")
            tables.repeat(cell, width - 1)
            spans |= dict.fromkeys(range(len(cells), len(cells) + width), (cell, end))
            cells += [cell, *(Cell(same.blocks) for same in tables.repeat(cell, times - 1))]
    fill_omitted()
    return cells


def _count(element: Element, name: str) -> int:
    return max(integer(attribute(element, f"table:number-{name}")), 1)
