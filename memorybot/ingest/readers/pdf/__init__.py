"""Reads PDF: a section for each page, or for each part of a page under a heading of the outline.

pdfium gives the characters and lines with their positions. pypdf gives the forms, the outline and the page labels.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pypdf import PdfReader

from memorybot.errors import SourceError
from memorybot.ingest import ocr
from memorybot.ingest.layout import arrange, without_doubtful_tables, write
from memorybot.ingest.layout.cells import carry_header
from memorybot.ingest.layout.elements import Block, Line
from memorybot.ingest.layout.spelling import has_lost_letters, mend, spellings_of
from memorybot.ingest.outline import Outline
from memorybot.ingest.readers.page_numbers import printed_numbers
from memorybot.ingest.readers.pdf.bookmarks import locate, read_bookmarks
from memorybot.ingest.readers.pdf.margins import without_margins
from memorybot.ingest.readers.pdf.pages import read_pages
from memorybot.ingest.readers.pdf.structure import SAVE_AGAIN, open_file
from memorybot.text import storable
from memorybot.types import Section

_SENTENCE_END = re.compile(r"[.!?。][\"”’)]?$", re.MULTILINE)


@dataclass
class _PageText:
    sections: list[Section]  # without their place
    counter: str
    is_recognised: bool

    @property
    def text(self) -> str:
        return "\n".join(section.text for section in self.sections)


def read(data: bytes) -> Iterator[Section]:
    # All pages come first, since the last may show how a word broken on the first is spelled.
    pages = list(_texts(data, reader := open_file(data)))
    texts = [page.text for page in pages]
    if not any(map(str.strip, texts)):
        raise _why_empty({section.gap: section.cause for page in pages for section in page.sections})
    spellings = spellings_of(texts)
    printed = printed_numbers(reader, texts, [page.counter for page in pages])
    for position, (page, number) in enumerate(zip(pages, printed, strict=True), 1):
        place = f"page {position}" + (f" (printed {number})" if number not in ("", str(position)) else "")
        place += ocr.MARK if page.is_recognised else ""
        sections = [replace(section, text=mend(section.text, spellings), place=place) for section in page.sections]
        yield from (section for section in sections if section.text.strip() or section.gap)
        if any(has_lost_letters(section.text) for section in sections):
            yield Section("", place=place, gap="unmapped")


def _why_empty(gaps: Mapping[str, str]) -> SourceError:
    """`gaps` has a cause for each kind of gap."""
    if "skipped" in gaps:
        return SourceError(gaps["skipped"])
    if "damaged" in gaps:
        return SourceError("It is damaged: no page can be read.", SAVE_AGAIN)
    if "scanned" in gaps:
        return SourceError("It is scanned, and reading that needs the extra ocr.", ocr.NotInstalledError().hint)
    return SourceError("It is blank, or has only pictures without text.")


def _texts(data: bytes, reader: PdfReader) -> Iterator[_PageText]:
    bookmarks, outline = read_bookmarks(reader), Outline()
    earlier: list[Block] = []
    is_mid_sentence = False
    for index, (page, counter) in enumerate(without_margins(read_pages(data, reader))):
        arranged = arrange(page.rows, page.rules)
        carry_header(earlier, arranged)
        earlier, blocks = arranged, list(without_doubtful_tables(arranged))
        sections, done = [], 0
        for start, bookmark in locate(bookmarks.get(index, []), blocks, page.direction):
            sections.append(Section(storable(write(blocks[done:start])), outline.path))
            outline.enter(bookmark.level, bookmark.title)
            done = start
        sections.append(Section(storable(write(blocks[done:])), outline.path))
        sections = [section for section in sections if section.text] or sections[-1:]
        if page.asides:
            sections[0] = replace(sections[0], text=_with_asides(sections[0].text, page.asides, is_mid_sentence))
        is_mid_sentence = any(isinstance(last, Line) and not _SENTENCE_END.search(last.text) for last in blocks[-1:])
        gaps = [Section("", gap=page.gap, cause=page.cause)] if page.gap else []
        yield _PageText(sections + gaps, counter, page.is_recognised)


def _with_asides(text: str, asides: Sequence[str], is_mid_sentence: bool) -> str:
    """Put what stands outside the flow at the page's start or, if a sentence runs on to it, where that one ends."""
    at = 0
    if is_mid_sentence:
        at = ending.end() if (ending := _SENTENCE_END.search(text)) else len(text)
    return "\n\n".join(filter(None, [text[:at], storable("\n".join(asides)), text[at:].lstrip("\n")]))
