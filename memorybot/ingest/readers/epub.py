"""EPUB, in spine order, cited by chapter. ebooklib is under the AGPL, so no other file imports it."""

import io
import mimetypes
import posixpath
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from bs4 import BeautifulSoup
from ebooklib import epub

from memorybot.errors import SourceError
from memorybot.ingest import markup
from memorybot.ingest.readers import html
from memorybot.text import one_line
from memorybot.types import Section

_ENCRYPTION = "META-INF/encryption.xml"
_FONT_OBFUSCATION = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")
_TEXT_TYPES = ("application/xhtml+xml", "text/html")
_LONGEST_TITLE = 120


class _LenientReader(epub.EpubReader):  # type: ignore[misc]
    """ebooklib gives up on a whole book over parts that its text does not need."""

    def read_file(self, name: str) -> bytes:
        if not (mimetypes.guess_type(name)[0] or "").startswith(("image/", "audio/", "video/", "font/")):
            for spelling in (name, unquote(name)):
                with suppress(KeyError):
                    return bytes(super().read_file(spelling))
        return b""

    def _load_metadata(self) -> None:
        pass

    def _load_spine(self) -> None:
        with suppress(Exception):  # the spine is set first; what can fail after it is the table of contents
            super()._load_spine()

    def _parse_nav(self, data: bytes, base_path: str, navtype: str = "toc") -> None:
        with suppress(Exception):  # chapters are then named by their headings
            super()._parse_nav(data, base_path, navtype)


def read(data: bytes) -> Iterator[Section]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_drm(archive)
        archive.getinfo("META-INF/container.xml")  # any other zip file fails here, with a clear message
    book = _LenientReader(io.BytesIO(data)).load()
    if not book.spine:
        raise SourceError("It is damaged: it lists no chapters.", "Download it again.")
    titles = _titles(book)
    number = 0
    for item in _documents(book):
        blocks = markup.blocks(markup.parse(item.content))
        for title, chapter in _chapters(blocks, titles.get(posixpath.normpath(item.file_name), {})):
            number += 1
            for section in html.sections(chapter):
                headings = _under(title, section.headings)
                yield Section(section.text, headings, place="" if headings else f"chapter {number}")


def _check_drm(archive: zipfile.ZipFile) -> None:
    if _ENCRYPTION in archive.namelist():
        methods = BeautifulSoup(archive.read(_ENCRYPTION), "xml").find_all("EncryptionMethod")
        if any(method.get("Algorithm") not in _FONT_OBFUSCATION for method in methods):
            raise SourceError("It is locked with DRM.", "Add a copy without DRM.")


def _documents(book: Any) -> Iterator[Any]:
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
    """For each file, the titles of its topmost entries in the table of contents, by their anchors."""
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
    """One file may hold several chapters."""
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


def _under(title: str, headings: tuple[str, ...]) -> tuple[str, ...]:
    """A heading path that names the chapter once."""
    if not title or any(title.casefold() in heading.casefold() for heading in headings):
        return headings
    repeats_title = bool(headings) and headings[0].casefold() in title.casefold()
    return (title, *(headings[1:] if repeats_title else headings))
