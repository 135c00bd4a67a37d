"""Tells an office file's format from its content, and opens the zip packages that most of them are."""

import posixpath
import re
from io import BytesIO
from urllib.parse import unquote
from zipfile import ZipFile, is_zipfile

from lxml import etree

from memorybot.errors import SourceError
from memorybot.ingest.readers.office.elements import Element

CUT_SHORT = ("It is damaged: its end is missing.", "Save or download it again.")
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_PASSWORD = ("It is protected by a password.", "Save a copy without the password.")
_OLE_STREAMS = {
    "EncryptedPackage": _PASSWORD,
    "PowerPoint Document": ("It is in the old .ppt format, despite its name.", "Open it and save it as .pptx."),
    "WordDocument": ("It is in the old .doc format, despite its name.", "Open it and save it as .docx."),
    "Workbook": ("It is a spreadsheet, despite its name.", "Rename it to end in .xls."),
}
_RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")
_STRICT = re.compile(rb"""(?<=["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_MAIN_TYPE = re.compile(rb"application/vnd\.[\w.-]*?(word|powerpoint|presentation)[\w.-]*\.main\+xml")
_PLAIN_TYPE = b"application/vnd.openxmlformats-officedocument.%s.main+xml"


def identify(data: bytes) -> str:
    """Return the name of the module that reads a file, or raise SourceError with the reason why none does."""
    if _RTF.match(data):
        return "rtf"
    if data.startswith(b"PK"):
        if not is_zipfile(BytesIO(data)):
            raise SourceError(*CUT_SHORT)
        with ZipFile(BytesIO(data)) as archive:
            return _identify_package(archive)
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


def _identify_package(archive: ZipFile) -> str:
    names = set(archive.namelist())
    if "content.xml" in names:
        if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise SourceError(*_PASSWORD)
        return "odf"
    if "encrypted-package" in names:
        raise SourceError(*_PASSWORD)
    types = archive.read("[Content_Types].xml") if "[Content_Types].xml" in names else b""
    if main := _MAIN_TYPE.search(types):
        return "word" if main[1] == b"word" else "slides"
    if "xl/workbook.xml" in names:
        raise SourceError("It is a spreadsheet, despite its name.", "Rename it to end in .xlsx.")
    raise SourceError("It is a zip archive, and not the document that its name says.", "Rename it to end in .zip.")


def parse(xml: bytes) -> Element:
    """Parse a part. Entities are never expanded, since one can name a file or swell without end."""
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, remove_comments=True))


def plain_package(data: bytes) -> BytesIO:
    """Rewrite an Open XML package in the one form that python-docx and python-pptx open.

    They refuse Strict files, templates and slide shows, and fail on a link to a missing part. They would also load
    every picture and film, so only the XML is copied.
    """
    plain = BytesIO()
    with ZipFile(BytesIO(data)) as source, ZipFile(plain, "w") as target:
        names = {name.lower(): name for name in source.namelist() if name.lower().endswith((".xml", ".rels"))}
        for name in names.values():
            xml = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", source.read(name))
            if name == "[Content_Types].xml":
                xml = _MAIN_TYPE.sub(_plain_type, xml)
            elif name.endswith(".rels"):
                xml = _present_relations(xml, posixpath.dirname(posixpath.dirname(name)), names)
            target.writestr(name, xml)
    return plain


def _plain_type(main: re.Match[bytes]) -> bytes:
    return _PLAIN_TYPE % (b"wordprocessingml.document" if main[1] == b"word" else b"presentationml.presentation")


def _present_relations(xml: bytes, folder: str, names: dict[str, str]) -> bytes:
    """Keep only the relations to parts in `names`, which has each part's name by its lower case."""
    relations = parse(xml)
    for relation in list(relations):
        path = posixpath.normpath(posixpath.join("/", folder, relation.get("Target", ""))).lstrip("/").lower()
        if (name := names.get(path) or names.get(unquote(path))) and relation.get("TargetMode") != "External":
            relation.set("Target", f"/{name}")
        else:
            relations.remove(relation)
    return bytes(etree.tostring(relations))
