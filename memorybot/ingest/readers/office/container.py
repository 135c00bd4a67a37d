"""Tells an office file's format from its content."""

import re
from io import BytesIO
from zipfile import is_zipfile

from memorybot.errors import SourceError
from memorybot.ingest.readers.office.package import MAIN_TYPE, PROTECTED, Package

CUT_SHORT = ("It is damaged: its end is missing.", "Save or download it again.")
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OLE_STREAMS = {
    "EncryptedPackage": PROTECTED,
    "PowerPoint Document": ("It is in the old .ppt format, despite its name.", "Open it and save it as .pptx."),
    "WordDocument": ("It is in the old .doc format, despite its name.", "Open it and save it as .docx."),
    "Workbook": ("It is a spreadsheet, despite its name.", "Rename it to end in .xls."),
}
_RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")


def identify(data: bytes) -> str:
    """Return the name of the module that reads a file, or raise SourceError with the reason why none does."""
    if _RTF.match(data):
        return "rtf"
    if data.startswith(b"PK"):
        if not is_zipfile(BytesIO(data)):
            raise SourceError(*CUT_SHORT)
        return _identify_package(Package(data))
    if data.startswith(_OLE):
        for stream, cause in _OLE_STREAMS.items():
            if stream.encode("utf-16-le") in data:
                raise SourceError(*cause)
    if data.startswith(b"%PDF"):
        raise SourceError("It is a PDF, despite its name.", "Rename it to end in .pdf.")
    if b"<html" in data[:2_000].lower():
        raise SourceError("It is a web page, despite its name.", "Rename it to end in .html.")
    raise SourceError(
        "It is damaged, or not what its name says.",
        "Save or download it again. If it is plain text, rename it to .txt.",
    )


def _identify_package(package: Package) -> str:
    if "content.xml" in package.parts:
        if b"encryption-data" in package.read("META-INF/manifest.xml"):
            raise SourceError(*PROTECTED)
        return "odf"
    if main := MAIN_TYPE.search(package.read("[Content_Types].xml")):
        return "word" if main[1] == b"word" else "slides"
    if "xl/workbook.xml" in package.parts:
        raise SourceError("It is a spreadsheet, despite its name.", "Rename it to end in .xlsx.")
    raise SourceError("It is a zip archive, and not the document that its name says.", "Rename it to end in .zip.")
