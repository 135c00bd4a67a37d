"""Writes the same workbook as xlsx, xls and ods."""

import zipfile
from datetime import date, datetime
from functools import cache
from io import BytesIO
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

import xlsxwriter
import xlwt

_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in [
        *((name, name) for name in ("office", "table", "text", "style")),
        ("number", "datastyle"),
        ("fo", "xsl-fo-compatible"),
    ]
)
_BOLD = (
    '<style:style style:name="bold" style:family="table-cell"><style:text-properties fo:font-weight="bold"/>'
    "</style:style>"
)


class Cell(NamedTuple):
    """A value with more to it. A plain value, or None, is a cell too."""

    value: object
    code: str = "General"  # not in ods
    is_bold: bool = False
    height: int = 1
    width: int = 1


def bold(*values):
    return [(one if isinstance(one, Cell) else Cell(one))._replace(is_bold=True) if one else None for one in values]


def _cells(row):
    for column, value in enumerate(row):
        if value is not None:
            cell = value if isinstance(value, Cell) else Cell(value)
            is_bare_date = isinstance(cell.value, date) and cell.code == "General"
            yield column, cell._replace(code="dd/mm/yyyy") if is_bare_date else cell


def _is_hidden(name):
    return name.startswith("_")


def make_xlsx(sheets, **options):
    """`sheets` has each sheet's rows by its name. A name that begins with _ is that of a hidden sheet."""
    file, formats = BytesIO(), {}
    with xlsxwriter.Workbook(file, {"in_memory": True, **options}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if _is_hidden(name):
                sheet.hide()
            for number, row in enumerate(rows):
                for column, cell in _cells(row):
                    if (key := (cell.code, cell.is_bold)) not in formats:
                        formats[key] = book.add_format({"num_format": cell.code, "bold": cell.is_bold})
                    if cell.height * cell.width > 1:
                        sheet.merge_range(number, column, number + cell.height - 1, column + cell.width - 1, "")
                    sheet.write(number, column, cell.value, formats[key])
    return file.getvalue()


def make_xls(sheets):
    book, file = xlwt.Workbook(), BytesIO()
    style_of = cache(xlwt.easyxf)  # a workbook holds 4,094 styles at most
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        sheet.visibility = int(_is_hidden(name))
        for number, row in enumerate(rows):
            for column, cell in _cells(row):
                style = style_of(f"font: bold {cell.is_bold}", cell.code)
                if cell.height * cell.width > 1:
                    sheet.write_merge(
                        number, number + cell.height - 1, column, column + cell.width - 1, cell.value, style
                    )
                else:
                    sheet.write(number, column, cell.value, style)
    book.save(file)
    return file.getvalue()


def make_ods(sheets):
    tables = []
    for name, rows in sheets.items():
        tables.append(f"<table:table table:name={quoteattr(name)} table:style-name={quoteattr(name[0])}>")
        for row in rows:
            cells = dict(_cells(row))
            written = (_ods_cell(cells[at]) if at in cells else "<table:table-cell/>" for at in range(len(row)))
            tables.append(f"<table:table-row>{''.join(written)}</table:table-row>")
        tables.append("</table:table>")
    hidden = (
        '<style:style style:name="_" style:family="table"><style:table-properties table:display="false"/></style:style>'
    )
    return ods_package("".join(tables), _BOLD + hidden)


def _ods_cell(cell):
    value, more = cell.value, ' table:style-name="bold"' * cell.is_bold
    if cell.height * cell.width > 1:
        more += f' table:number-rows-spanned="{cell.height}" table:number-columns-spanned="{cell.width}"'
    if isinstance(value, bool):
        typed = f'"boolean" office:boolean-value="{str(value).lower()}"'
    elif isinstance(value, date | datetime):
        typed = f'"date" office:date-value="{value.isoformat()}"'
    else:
        typed = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
    return f"<table:table-cell office:value-type={typed}{more}><text:p>{escape(str(value))}</text:p></table:table-cell>"


def ods_package(tables, styles=""):
    content = (
        f'<office:document-content {_NAMESPACES} xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body></office:document-content>"
    )
    return zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})


def zipped(parts):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def rewritten(data, change):
    """A package with `change` applied to the text of each part."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return zipped({name: change(archive.read(name).decode()) for name in archive.namelist()})


WRITERS = {"xlsx": make_xlsx, "xls": make_xls, "ods": make_ods}
