"""Reads workbooks: each row as `Header: value` lines, cited by its sheet and its number.

The content chooses the format, since a spreadsheet program opens a workbook whatever its name.
"""

import codecs
from collections.abc import Iterator
from io import BytesIO
from zipfile import ZipFile, is_zipfile

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.readers.office.container import CUT_SHORT
from memorybot.ingest.readers.sheets import ods, xls, xlsx
from memorybot.ingest.readers.sheets.markup import check_markup
from memorybot.ingest.readers.sheets.sections import sheet_sections
from memorybot.ingest.readers.sheets.workbook import Budget, Workbook
from memorybot.ingest.signatures import HEAD_BYTES, identify_text
from memorybot.types import Section


def read(data: bytes, limits: Limits) -> Iterator[Section]:
    # All of it is read before the first section, so that one past a limit is refused before the work begins.
    for sheet in _open(data, Budget(limits)).sheets:
        yield from sheet_sections(sheet)


def _open(data: bytes, budget: Budget) -> Workbook:
    if not data.startswith(b"PK"):
        _check_not_text(data)
        return xls.read(data, budget)
    if not is_zipfile(BytesIO(data)):
        raise SourceError(*CUT_SHORT)
    with ZipFile(BytesIO(data)) as archive:
        if not any(name.lower().endswith((".rels", "content.xml", "workbook.xml")) for name in archive.namelist()):
            raise SourceError("It is a zip archive, despite its name.", "Rename it to end in .zip.")
        check_markup(archive, budget)
        return ods.read(archive, budget) if "content.xml" in archive.namelist() else xlsx.read(archive, budget)


def _check_not_text(data: bytes) -> None:
    """Name the formats that programs export under the name of a workbook, because Excel opens them anyway."""
    head = data[:HEAD_BYTES]
    if b"schemas-microsoft-com:office:spreadsheet" in head and b"<Workbook" in head:
        raise SourceError("It is in Excel 2003's XML format, despite its name.", "Open it and save it as .xlsx.")
    if b"<table" in head.lower() or identify_text(data):
        raise SourceError("It is a web page, despite its name.", "Rename it to end in .html.")
    if b"\0" not in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SourceError("It is plain text, despite its name.", "Rename it to end in .csv.")
