"""Reads the cells of a workbook in Excel's old binary format."""

from collections.abc import Sequence
from io import StringIO
from itertools import pairwise
from typing import Any

from memorybot.errors import SourceError
from memorybot.ingest.readers.office.runs import Run, Script, joined
from memorybot.ingest.readers.sheets.cells import BLANK, EPOCH_1900, EPOCH_1904, Cell, Style, number_cell, text_cell
from memorybot.ingest.readers.sheets.number_formats import BUILT_IN
from memorybot.ingest.readers.sheets.workbook import Budget, Merge, Sheet, Workbook, comment
from memorybot.ingest.signatures import protected

_BOLD = 600  # a font's weight
_SCRIPTS: dict[int, Script] = {1: "super", 2: "sub"}
_TEXT, _NUMBER, _DATE, _BOOLEAN, _ERROR = range(1, 6)  # xlrd's kinds of cell


def read(data: bytes, budget: Budget) -> Workbook:
    import xlrd

    try:
        # Without a log of its own, xlrd prints its warnings.
        book = xlrd.open_workbook(
            file_contents=data, logfile=StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise protected() from error
        if "Expected BOF record" in str(error):  # the rest of that message is the file's first bytes
            raise SourceError("It is damaged, or not a workbook.", "Save or download it again.") from error
        raise
    workbook, styles = Workbook(budget), {index: _style(book, one) for index, one in enumerate(book.xf_list)}
    for index in range(book.nsheets):
        source = book.sheet_by_index(index)
        _read_sheet(source, styles, workbook.add_sheet(source.name, bool(source.visibility)))
        book.unload_sheet(index)
    return workbook


def _style(book: Any, style: Any) -> Style:
    own = book.format_map.get(style.format_key)
    code = (own and own.format_str) or BUILT_IN.get(style.format_key, "General")
    if style.font_index >= len(book.font_list):
        return Style(code)
    font = book.font_list[style.font_index]
    return Style(code, font.weight >= _BOLD, bool(font.struck_out))


def _read_sheet(source: Any, styles: dict[int, Style], sheet: Sheet) -> None:
    for row in range(source.nrows):
        cells = {
            column: _cell(source, row, column, styles.get(source.cell_xf_index(row, column), Style()))
            for column, kind in enumerate(source.row_types(row))
            if _TEXT <= kind <= _ERROR
        }
        sheet.add_row(row + 1, cells, row in source.rowinfo_map and bool(source.rowinfo_map[row].hidden))
    for top, bottom, left, right in source.merged_cells:
        sheet.merges.append(Merge(range(top + 1, bottom + 1), range(left, right)))
    for (row, column), note in source.cell_note_map.items():
        sheet.add_comment(row + 1, column, comment(note.author, note.text))


def _cell(source: Any, row: int, column: int, style: Style) -> Cell:
    from xlrd import error_text_from_code

    kind, value = source.cell_type(row, column), source.cell_value(row, column)
    if kind in (_NUMBER, _DATE):
        return number_cell(float(value), style, EPOCH_1904 if source.book.datemode else EPOCH_1900)
    if kind == _BOOLEAN:
        return text_cell("TRUE" if value else "FALSE", style)
    if kind == _ERROR:
        return text_cell(error_text_from_code.get(value, "#N/A"), style)
    if changes := source.rich_text_runlist_map.get((row, column)):
        first_font = source.book.xf_list[source.cell_xf_index(row, column)].font_index
        text = _rich_text(value, [(0, first_font), *changes], source.book.font_list)
        return text_cell(text, style._replace(is_struck=False))
    return text_cell(value, style) if value else BLANK


def _rich_text(text: str, changes: Sequence[tuple[int, int]], fonts: Sequence[Any]) -> str:
    """Join a text's runs, given where each font begins."""
    runs = [
        Run(text[start:end], _SCRIPTS.get(fonts[font].escapement, ""), bool(fonts[font].struck_out))
        for (start, font), (end, _) in pairwise([*changes, (len(text), 0)])
        if start < end
    ]
    return joined(runs)
