"""Reads EPUB in spine order, cited by chapter. ebooklib is under the AGPL, so no other file imports it."""

import io
import mimetypes
import posixpath
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from bs4 import BeautifulSoup
from ebooklib import epub
from ebooklib.utils import parse_string
from lxml.etree import LxmlError

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest import markup
from memorybot.ingest.capacity import check_html, check_parts
from memorybot.ingest.readers import html
from memorybot.text import one_line
from memorybot.types import Section

_ENCRYPTION = "META-INF/encryption.xml"
_FONT_OBFUSCATION = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")
_TEXT_TYPES = ("application/xhtml+xml", "text/html")
_LONGEST_TITLE = 120
_OPF = "{http://www.idpf.org/2007/opf}"
# What ebooklib raises for a table of contents that is not XML, or lacks an element that it expects.
_MALFORMED_CONTENTS = (LxmlError, AttributeError, IndexError, TypeError, ValueError)


class _LenientReader(epub.EpubReader):  # type: ignore[misc]
    """An EpubReader that does without what the text does not need: media, metadata and missing files.

    ebooklib gives up on a whole book if one of those is missing or malformed.
    """

    def read_file(self, name: str) -> bytes:
        if not _is_media(name):
            for spelling in (name, unquote(name)):
                try:
                    data = bytes(super().read_file(spelling))
                except KeyError:
                    continue
                return _repair_package(data) if name == self.opf_file else data
        return b""


def _is_media(name: str) -> bool:
    return (mimetypes.guess_type(name)[0] or "").startswith(("image/", "audio/", "video/", "font/"))


def _repair_package(data: bytes) -> bytes:
    """Return the package document with empty metadata, which cannot be malformed. Raises if it has no spine."""
    tree = parse_string(data)
    package = tree.getroot()
    if package.find(f"{_OPF}spine/*") is None:
        raise SourceError("It is damaged: it lists no chapters.", "Download it again.")
    for metadata in package.findall(f"{_OPF}metadata"):
        package.remove(metadata)
    package.append(package.makeelement(f"{_OPF}metadata", nsmap={"dc": epub.NAMESPACES["DC"]}))
    tree.write(repaired := io.BytesIO(), encoding="utf-8")
    return repaired.getvalue()


def _load_book(data: bytes) -> Any:
    """Load a book. If its table of contents is malformed, it has none, and its headings name the chapters."""
    reader = _LenientReader(io.BytesIO(data))
    try:
        reader.load()
    except _MALFORMED_CONTENTS:
        if not reader.book.spine:  # only the tables of contents and of pages are loaded after the spine
            raise
    return reader.book


def read(data: bytes, limits: Limits) -> Iterator[Section]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_parts(archive, [one for one in archive.infolist() if not _is_media(one.filename)], limits)
        _check_drm(archive)
        archive.getinfo("META-INF/container.xml")  # any other zip file fails here, with a clear message
    book = _load_book(data)
    titles = _titles(book)
    styles = (item for item in book.get_items() if item.media_type == "text/css")
    sheets = {posixpath.normpath(item.file_name): item.content.decode(errors="replace") for item in styles}
    number = 0
    documents = list(_spine_documents(book))
    for item in documents:
        check_html(item.content, limits)
    for item in documents:
        soup = markup.parse(item.content)
        blocks = markup.blocks(soup, sheets=_linked_sheets(soup, item.file_name, sheets))
        for title, chapter in _chapters(blocks, titles.get(posixpath.normpath(item.file_name), {})):
            number += 1
            for section in html.sections(chapter):
                headings = _heading_path(title, section.headings)
                yield Section(section.text, headings, place="" if headings else f"chapter {number}")
        soup.decompose()  # its nodes refer to each other, and would stay in memory beside the next chapter's


def _linked_sheets(soup: BeautifulSoup, file: str, sheets: dict[str, str]) -> list[str]:
    """The CSS that a chapter links to. Converters leave raised and struck text to classes that are defined there."""
    paths = (posixpath.join(posixpath.dirname(file), unquote(str(link["href"]))) for link in soup("link", href=True))
    return [sheets[path] for path in dict.fromkeys(map(posixpath.normpath, paths)) if path in sheets]


def _check_drm(archive: zipfile.ZipFile) -> None:
    """Raise SourceError if the book is encrypted. Obfuscated fonts are declared likewise, and do not count."""
    if _ENCRYPTION in archive.namelist():
        methods = BeautifulSoup(archive.read(_ENCRYPTION), "xml").find_all("EncryptionMethod")
        if any(method.get("Algorithm") not in _FONT_OBFUSCATION for method in methods):
            raise SourceError("It is locked with DRM.", "Add a copy without DRM.")


def _spine_documents(book: Any) -> Iterator[Any]:
    """Yield the book's text files in reading order. Raises SourceError if a required one is missing."""
    items = {item.id: item for item in book.get_items()}
    for name, linear in book.spine:
        item = items.pop(name, None)
        if item is None or isinstance(item, epub.EpubNav) or item.media_type not in _TEXT_TYPES:
            continue
        if item.content:
            yield item
        elif linear != "no":
            raise SourceError(f"It is damaged: its chapter {item.file_name} is missing.", "Download it again.")


def _titles(book: Any) -> dict[str, dict[str, str]]:
    """Map each file to the titles of its topmost entries in the table of contents, by anchor."""
    # ebooklib resolves the links of an EPUB 3 table of contents, but not those of the older kind.
    tables = {type(item): posixpath.dirname(item.file_name) for item in book.get_items()}
    base = "" if epub.EpubNav in tables else tables.get(epub.EpubNcx, "")
    titles: dict[str, dict[str, str]] = {}
    entries = book.toc if isinstance(book.toc, list) else []
    while entries:
        named_above, deeper = set(titles), []
        for entry in entries:
            link, children = entry if isinstance(entry, tuple) else (entry, [])
            deeper += children
            href, _, anchor = link.href.partition("#")
            file = posixpath.normpath(posixpath.join(base, unquote(href)))
            if file not in named_above:
                titles.setdefault(file, {}).setdefault(unquote(anchor), one_line(link.title or "", _LONGEST_TITLE))
        entries = deeper
    return titles


def _chapters(blocks: Iterable[markup.Block], titles: dict[str, str]) -> Iterator[tuple[str, list[markup.Block]]]:
    """Split one file's blocks into titled chapters, at the anchors that the table of contents names."""
    title = titles.get("", "")
    chapter: list[markup.Block] = []
    for block in blocks:
        if starting := [titles[anchor] for anchor in block.anchors if anchor in titles]:
            if chapter:
                yield title, chapter
            title, chapter = starting[-1], []
        chapter.append(block)
    if chapter:
        yield title, chapter


def _heading_path(title: str, headings: tuple[str, ...]) -> tuple[str, ...]:
    """Put the chapter's title before the headings, without naming the chapter twice."""
    if not title or any(title.casefold() in heading.casefold() for heading in headings):
        return headings
    repeats_title = bool(headings) and headings[0].casefold() in title.casefold()
    return (title, *(headings[1:] if repeats_title else headings))
