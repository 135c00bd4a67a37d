"""Opens the zip packages of XML that most office files are, within limits."""

import posixpath
import re
from io import BytesIO
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from lxml import etree

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.capacity import check_parts
from memorybot.ingest.readers.office.elements import Element, parse
from memorybot.ingest.signatures import protected

MAIN_TYPE = re.compile(rb"application/vnd\.[\w.-]{0,60}?(word|powerpoint|presentation)[\w.-]{0,60}\.main\+xml")
_STRICT = re.compile(rb"""(?<=["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_PLAIN_TYPE = b"application/vnd.openxmlformats-officedocument.%s.main+xml"


class Package:
    """The XML parts of a package. Pictures and films are never unpacked."""

    def __init__(self, data: bytes) -> None:
        self._archive = ZipFile(BytesIO(data))
        self.parts = {
            one.filename: one for one in self._archive.infolist() if one.filename.lower().endswith((".xml", ".rels"))
        }
        if any(one.flag_bits & 1 for one in self.parts.values()) or "encrypted-package" in self._archive.namelist():
            raise protected()

    def check(self, limits: Limits) -> None:
        """Raise SourceError if there is too much XML to hold."""
        check_parts(self._archive, self.parts.values(), limits)

    def read(self, name: str) -> bytes:
        """Return a part, or nothing if it is missing. No more is unpacked than the package declares."""
        if (part := self.parts.get(name)) is None:
            return b""
        if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile cannot limit the other methods
            raise SourceError("It is compressed in a way that office programs do not use.", "Save it again.")
        with self._archive.open(part) as file:
            return file.read(part.file_size)

    def root(self, name: str) -> Element:
        """Return a part's XML, or None if it is missing or empty."""
        xml = self.read(name)
        return parse(xml) if xml.strip() else None


def plain_package(data: bytes) -> BytesIO:
    """Rewrite an Open XML package in the one form that python-docx and python-pptx open.

    They refuse Strict files, templates and slide shows, fail on a link to a missing part, and load every film.
    """
    source, plain = Package(data), BytesIO()
    names = {name.lower(): name for name in source.parts}
    with ZipFile(plain, "w") as target:
        for name in names.values():
            xml = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", source.read(name))
            if name == "[Content_Types].xml":
                xml = MAIN_TYPE.sub(_plain_type, xml)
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
