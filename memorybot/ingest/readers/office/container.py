"""Tells which of the office formats a file is in. Files in other formats have been turned away by their signature."""

import re
from io import BytesIO
from zipfile import is_zipfile

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest import signatures
from memorybot.ingest.capacity import check_rich_text
from memorybot.ingest.readers.office.package import MAIN_TYPE, Package

CUT_SHORT = ("It is damaged: its end is missing.", "Save or download it again.")
_RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")


def identify(data: bytes, limits: Limits) -> str:
    """Return the name of the module that reads a file, or raise SourceError if none does or it is over a limit."""
    if _RTF.match(data):
        check_rich_text(data, limits)
        return "rtf"
    if data.startswith(b"PK"):
        if not is_zipfile(BytesIO(data)):
            raise SourceError(*CUT_SHORT)
        package = Package(data)
        package.check(limits)
        return _identify_package(package)
    if data.startswith(signatures.OLE):  # too damaged to list its streams, whose names may still be there
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise signatures.protected()
        if "WordDocument".encode("utf-16-le") in data:
            raise SourceError("It is in the old .doc format, despite its name.", "Open it and save it as .docx.")
    if found := signatures.identify_text(data):
        raise SourceError(f"It is {found.description}, despite its name.", f"Rename it to end in {found.suffix}.")
    raise SourceError(
        "It is damaged, or not what its name says.",
        "Save or download it again. If it is plain text, rename it to .txt.",
    )


def _identify_package(package: Package) -> str:
    if "content.xml" in package.parts:
        return "odf"
    if main := MAIN_TYPE.search(package.read("[Content_Types].xml")):
        return "word" if main[1] == b"word" else "slides"
    raise SourceError("It is a zip archive, and not the document that its name says.", "Rename it to end in .zip.")
