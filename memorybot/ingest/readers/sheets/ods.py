"""Reads the cells of an OpenDocument spreadsheet."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from zipfile import ZipFile

from memorybot.ingest.readers.office.elements import (
    Element,
    attribute,
    find,
    find_all,
    integer,
    name_of,
    qualified,
    text_of,
)
from memorybot.ingest.readers.office.odf.styles import Format, Styles
from memorybot.ingest.readers.office.runs import Run, joined
from memorybot.ingest.readers.sheets.cells import (
    Cell,
    Style,
    date_cell,
    number_cell,
    text_cell,
    time_cell,
    unsaved_cell,
)
from memorybot.ingest.readers.sheets.markup import parse, stream
from memorybot.ingest.readers.sheets.ods_styles import LOCAL_CURRENCY, CellStyles
from memorybot.ingest.readers.sheets.workbook import Budget, Merge, Sheet, Workbook, comment

_TABLE, _COLUMN, _ROW = map(qualified, ["table:table", "table:table-column", "table:table-row"])
_CELL, _PARAGRAPH = map(qualified, ["table:table-cell", "text:p"])
_CHARACTERS = {"text:s": " ", "text:tab": "\t", "text:line-break": "\n"}
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_NO_NUMBER = re.compile(r"#[A-Z].*|Err:\d+|TRUE|FALSE")


def read(archive: ZipFile, budget: Budget) -> Workbook:
    workbook, reader, table = Workbook(budget), None, None
    for element in stream(archive.open("content.xml"), _COLUMN, _ROW):
        if (owner := next(element.iterancestors(_TABLE))) is not table:
            if name_of(owner.getparent()) != "office:spreadsheet":
                continue
            table, reader = owner, reader or _Reader(archive, element.getroottree().getroot())
            reader.begin(table, workbook)
        assert reader
        if element.tag == _COLUMN:
            reader.add_column(element)
        else:
            reader.add_row(element)
    return workbook


class _Reader:
    """Reads the columns and rows of one sheet after another. `root` need only have been parsed as far as its styles."""

    _sheet: Sheet

    def __init__(self, archive: ZipFile, root: Element) -> None:
        roots = [parse(archive.open("styles.xml")), root] if "styles.xml" in archive.namelist() else [root]
        self._text_styles = Styles(*roots)
        self._styles = CellStyles(self._text_styles, *roots)

    def begin(self, table: Element, workbook: Workbook) -> None:
        self._sheet = workbook.add_sheet(attribute(table, "table:name"), self._styles.hides(table))
        self._row = 1
        self._column_starts, self._column_styles = [0], [""]

    def add_column(self, column: Element) -> None:
        self._column_styles.insert(-1, attribute(column, "table:default-cell-style-name"))
        self._column_starts.append(self._column_starts[-1] + _count(column, "table:number-columns-repeated"))

    def add_row(self, row: Element) -> None:
        cells: dict[int, Cell] = {}
        column, row_style = 0, attribute(row, "table:default-cell-style-name")
        for element in row:
            times = _count(element, "table:number-columns-repeated")
            if element.tag == _CELL:
                self._add_merge(element, column)
                if len(element) or attribute(element, "office:value-type") or attribute(element, "table:formula"):
                    self._add_cells(element, range(column, column + times), row_style, cells)
            column += times
        times = _count(row, "table:number-rows-repeated")
        self._sheet.add_row(self._row, cells, attribute(row, "table:visibility", "visible") != "visible", times)
        self._row += times

    def _add_merge(self, cell: Element, column: int) -> None:
        height, width = _count(cell, "table:number-rows-spanned"), _count(cell, "table:number-columns-spanned")
        if height > 1 or width > 1:
            self._sheet.merges.append(Merge(range(self._row, self._row + height), range(column, column + width)))

    def _add_cells(self, element: Element, columns: range, row_style: str, cells: dict[int, Cell]) -> None:
        if len(element) == 1 and element[0].tag == _PARAGRAPH and not len(element[0]):  # most cells, and much faster
            text = text_of(element[0])
        else:
            text = self._text(element)
            for note in find_all(element, "office:annotation"):
                author = text_of(find(note, "dc:creator"))
                self._sheet.add_comment(self._row, columns[0], comment(author, self._text(note)))
        own_style = attribute(element, "table:style-name") or row_style
        self._sheet.budget.check(len(cells) + len(columns))
        for column in columns:
            name = own_style or self._column_styles[bisect_right(self._column_starts, column) - 1]
            if not (cell := _cell(element, text, self._styles.style(name))).text:
                break
            cells[column] = cell

    def _text(self, owner: Element) -> str:
        paragraphs = (one for one in owner if name_of(one) in ("text:p", "text:h"))
        return "\n".join(joined([run for run in self._runs(one, Format()) if run.text]) for one in paragraphs)

    def _runs(self, element: Element, form: Format) -> Iterator[Run]:
        name = name_of(element)
        form = self._text_styles.format("text", element, form) if name == "text:span" else form
        yield Run(_CHARACTERS.get(name) or element.text or "", form.script, form.is_struck)
        for child in element:
            yield from self._runs(child, form)
            yield Run(child.tail or "", form.script, form.is_struck)


def _cell(element: Element, text: str, style: Style) -> Cell:
    """A cell with a value of its type. `text` is how it was shown, in the spelling of the writer's country."""
    kind, formula = attribute(element, "office:value-type"), attribute(element, "table:formula")
    if formula and not kind and not len(element):
        return unsaved_cell(formula.partition("=")[2], style)
    if formula and _NO_NUMBER.fullmatch(text):  # though its value is saved as 0 or 1
        return text_cell(text, style)
    try:
        if kind in ("float", "percentage", "currency"):
            return number_cell(float(attribute(element, "office:value")), _with_unit(element, text, style))
        if kind == "date":
            return date_cell(datetime.fromisoformat(attribute(element, "office:date-value")), style)
        if kind == "time" and (found := _DURATION.fullmatch(attribute(element, "office:time-value"))):
            days, hours, minutes, seconds = map(float, found.groups("0")[1:])
            return time_cell((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * (-1 if found[1] else 1), style)
    except ValueError:
        return text_cell(text, style)
    if kind == "boolean":
        return text_cell("TRUE" if attribute(element, "office:boolean-value") in ("true", "1") else "FALSE", style)
    return text_cell(text or attribute(element, "office:string-value"), style)


def _with_unit(element: Element, text: str, style: Style) -> Style:
    """Give a percentage or an amount its unit, if its number style does not."""
    code, kind = style.format_code, attribute(element, "office:value-type")
    if code == "General" and kind != "float":
        code += "%" if kind == "percentage" else f'" {LOCAL_CURRENCY}"'
    if LOCAL_CURRENCY in code:
        signs = (one for one in text if unicodedata.category(one) == "Sc")
        code = code.replace(LOCAL_CURRENCY, next(signs, attribute(element, "office:currency")))
    return style if code == style.format_code else style._replace(format_code=code)


def _count(element: Element, name: str) -> int:
    return max(integer(value), 1) if (value := element.get(qualified(name))) else 1
