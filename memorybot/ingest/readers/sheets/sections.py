"""Writes a sheet's rows as sections, with the values of merged cells in every row that they cover."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from memorybot.ingest.readers.sheets.cells import BLANK, UNSAVED, Cell
from memorybot.ingest.readers.sheets.layout import Layout, SheetTable
from memorybot.ingest.readers.sheets.merges import spread_merges
from memorybot.ingest.readers.sheets.workbook import Sheet
from memorybot.ingest.records import LONGEST_NAME, TextRow, as_record, as_text, column_names
from memorybot.text import count, one_line, some_of
from memorybot.types import HIDDEN, Header, Row, Section

_LONGEST_TITLE = 200  # characters, in a note on a query
_MOST_LISTED = 10


def sheet_sections(sheet: Sheet) -> Iterator[Section]:
    layout, headings = Layout(sheet), (sheet.name + HIDDEN * sheet.is_hidden,)
    tables = list(layout.tables())
    headers = _headers(sheet, layout, tables)
    loose = sorted(sheet.comments.keys() - sheet.rows.keys(), reverse=True)  # comments in rows that are blank
    for table, header in zip(tables, headers, strict=True):
        for number, section in _table_sections(sheet, table, header):
            while loose and loose[-1] < number:
                yield replace(_as_text(sheet, [loose.pop()]), headings=headings)
            yield Section(section.text, headings, section.place, row=section.row)
    yield from (replace(_as_text(sheet, [number]), headings=headings) for number in reversed(loose))


def _headers(sheet: Sheet, layout: Layout, tables: Sequence[SheetTable]) -> list[Header]:
    """The header of each table. Those with the same columns have the same one, and are one table to a query."""
    names = [_names(sheet, layout, table) for table in tables]
    runs: list[list[SheetTable]] = []
    for at, table in enumerate(tables):
        if at and names[at] == names[at - 1] and not table.title:  # a header that is only repeated
            runs[-1].append(table)
        else:
            runs.append([table])
    labels = [sheet.name, *(f"{sheet.name} {_extent(run)}" for run in runs[1:])]
    headers: list[Header] = []
    for run, label in zip(runs, labels, strict=False):
        own, body = names[len(headers)], [number for table in run for number in table.body]
        notes = [*_notes(sheet, run[0], body), *spread_merges(sheet, layout, body, column_names(own))]
        if len(runs) > 1:
            others = list(islice((f'"{other}"' for other in labels if other != label), _MOST_LISTED))
            notes.append(f"The sheet holds {len(runs):,} tables. Name another as sheet: {', '.join(others)}.")
        headers += [Header(own, label, notes=tuple(notes))] * len(run)
    return headers


def _extent(run: Sequence[SheetTable]) -> str:
    """The rows of these tables, spelled as a part to read."""
    first, last = run[0], run[-1]
    return f"rows {(first.title or first.header or first.body)[0]}-{(last.body or last.header)[-1]}"


def _names(sheet: Sheet, layout: Layout, table: SheetTable) -> tuple[str, ...]:
    if not table.header:
        return ()
    width = max(len(sheet.rows[number]) for number in (*table.header, *table.body))
    sheet.budget.spend(width)
    return tuple(one_line(name, LONGEST_NAME) for name in layout.names(table.header, width))


def _notes(sheet: Sheet, table: SheetTable, body: Sequence[int]) -> Iterator[str]:
    """What a query's result could mislead without."""

    def listed(rows: Sequence[int]) -> str:
        return f"{count(len(rows), 'row')} ({some_of(list(map(str, rows)), _MOST_LISTED)})"

    if sheet.is_hidden:
        yield "The sheet is hidden."
    if table.title:
        yield f"Above the table stands: '{one_line(_as_text(sheet, table.title).text, _LONGEST_TITLE)}'."
    if hidden := [number for number in body if number in sheet.hidden_rows]:
        yield f"The sheet hides or filters out {listed(hidden)}, which t includes."
    if struck := [number for number in body if any(cell.style.is_struck for cell in sheet.rows[number])]:
        yield f"Cells are struck through in {listed(struck)}, which t includes."
    if unsaved := [number for number in body if any(cell.value == UNSAVED for cell in sheet.rows[number])]:
        yield f"Formulas have no saved value in {listed(unsaved)}. Saving the file in a spreadsheet program adds them."


def _table_sections(sheet: Sheet, table: SheetTable, header: Header) -> Iterator[tuple[int, Section]]:
    """Yield each section after the number of its first row, and let go of the rows."""
    if table.title:
        yield table.title[0], _as_text(sheet, table.title)
    if table.header and _says_more(sheet, table, header):
        yield table.header[0], replace(_as_text(sheet, table.header), row=Row(header, table.header[0]))
    names = column_names(header.names)
    for number in table.body:
        text = as_record(names, _texts(sheet, number))
        values = tuple(cell.value for cell in sheet.rows.pop(number))
        yield number, Section(text, place=f"row {number}", row=Row(header, number, values))


def _says_more(sheet: Sheet, table: SheetTable, header: Header) -> bool:
    """Whether the header has text that the rows below it would not repeat."""
    unused = {column for column, name in enumerate(header.names) if name}
    for number in table.body:
        if not (unused := {column for column in unused if not _cell(sheet.rows[number], column).text}):
            break
    is_cut = any(len(name) >= LONGEST_NAME for name in header.names)
    return bool(unused) or is_cut or any(number in sheet.comments for number in table.header)


def _cell(row: Sequence[Cell], column: int) -> Cell:
    return row[column] if column < len(row) else BLANK


def _texts(sheet: Sheet, number: int) -> list[str]:
    """A row's cells, each with its comments."""
    texts = [cell.text for cell in sheet.rows.get(number, ())]
    for column, comment in sheet.comments.get(number, {}).items():
        texts += [""] * (column + 1 - len(texts))
        texts[column] = f"{texts[column]} {comment}".strip()
    return texts


def _as_text(sheet: Sheet, numbers: Sequence[int]) -> Section:
    return as_text([TextRow(number, _texts(sheet, number)) for number in numbers], ";")
