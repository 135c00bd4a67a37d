"""Repeats the value of merged cells in each row that they cover, since a row is read and queried by itself."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from memorybot.ingest.readers.sheets.cells import BLANK
from memorybot.ingest.readers.sheets.layout import Layout
from memorybot.ingest.readers.sheets.workbook import Sheet
from memorybot.text import some_of


def spread_merges(sheet: Sheet, layout: Layout, body: Sequence[int], names: Sequence[str]) -> Iterator[str]:
    """Fill the merged cells in these rows, and yield notes for queries.

    An amount keeps its value in its first cell only, so that a sum counts it once. A number in a table's first column
    is a label, such as a year.
    """
    merges = [(merge, layout.cell(row, merge.columns[0])) for row in body for merge in layout.merges_from(row)]
    first = min((layout.text_row(row).columns[0] for row in body), default=0) if merges else 0
    repeated: set[int] = set()
    once: set[int] = set()
    for merge, cell in merges:
        left, rows = merge.columns[0], body[bisect_left(body, merge.rows[0]) : bisect_left(body, merge.rows.stop)]
        right = left + 1 if left == first else max(left + 1, min(merge.columns.stop, len(names)))
        if len(rows) == right - left == 1:
            continue
        if cell.kind == "number":
            (repeated if left == first else once).add(left)
            if left != first:
                cell = cell._replace(text=f"{cell.text} (merged, one value for several cells)")
        copy = cell._replace(value="") if cell.kind == "number" and left != first else cell
        sheet.budget.spend(len(rows) * (right - left), len(rows) * (right - left) * len(cell.text))
        for row in rows:
            cells = sheet.rows[row] = [*sheet.rows[row], *[BLANK] * (right - len(sheet.rows[row]))]
            cells[left:right] = [copy] * (right - left)
        sheet.rows[rows[0]][left] = cell
    for columns, effect in ((once, "is in the first of them, and the others are NULL"), (repeated, "is in each")):
        if listed := [f'"{names[at]}"' if at < len(names) else f'"Column {at + 1}"' for at in sorted(columns)]:
            yield f"Where cells of {some_of(listed, 6)} are merged, the number {effect}."
