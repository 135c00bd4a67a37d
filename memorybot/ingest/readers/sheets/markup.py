"""Parses a workbook's XML within limits. A sheet is streamed, since it is too large to hold as a tree."""

from collections.abc import Iterator
from functools import partial
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from lxml import etree

from memorybot.errors import SourceError
from memorybot.ingest.capacity import Capacity, count_attributes
from memorybot.ingest.readers.office.elements import Element
from memorybot.ingest.readers.sheets.workbook import Budget

_TAGS_PER_CELL = 6  # an opening and a closing one for the cell, its formula and its value
_CELL_ENDS = (b"</c>", b"</table:table-cell>")  # a blank cell has none
_TAGS_HELD = Capacity(4_000_000, "tags and attributes in one row, or in the styles or comments,", "a workbook")
_CHUNK = 1 << 16
_OPTIONS = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}


def check_markup(archive: ZipFile, budget: Budget) -> None:
    """Refuse a package with the XML of too many cells. Counting its tags is far quicker than parsing them."""
    tags = cells = 0
    for member in archive.infolist():
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile cannot limit the other methods
            raise SourceError("It is compressed in a way that spreadsheet programs do not use.", "Save it again.")
        if member.filename.lower().endswith(".xml"):
            for chunk in _chunks(archive.open(member)):
                tags, cells = tags + chunk.count(b"<"), cells + sum(map(chunk.count, _CELL_ENDS))
                budget.check(max(cells, tags // _TAGS_PER_CELL))


def parse(file: IO[bytes]) -> Element:
    """Parse a whole part, such as the styles."""
    parser, held = etree.XMLParser(**_OPTIONS), 0
    for chunk in _chunks(file):
        held = _hold(held, chunk)
        parser.feed(chunk)
    return parser.close()


def stream(file: IO[bytes], *tags: str) -> Iterator[Element]:
    """Yield each element with one of these tags once it is whole, and empty it afterwards."""
    parser, held = etree.XMLPullParser(tag=tags, **_OPTIONS), 0
    for chunk in _chunks(file):
        held = _hold(held, chunk)
        parser.feed(chunk)
        for _, element in parser.read_events():
            yield element
            element.clear()
            held = 0
            if (before := element.getprevious()) is not None and before.tag == element.tag:
                element.getparent().remove(before)
    parser.close()
    yield from (element for _, element in parser.read_events())


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, _CHUNK), b"")


def _hold(held: int, chunk: bytes) -> int:
    """Add a chunk's tags and attributes to the number of those in memory."""
    _TAGS_HELD.check(held := held + chunk.count(b"<") + count_attributes(chunk), None)
    return held
