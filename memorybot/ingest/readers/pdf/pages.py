"""Reads each page of a PDF into rows of words, by OCR where it is a scan."""

import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from typing import Literal

from pypdf import PageObject, PdfReader
from pypdfium2 import PdfDocument, PdfiumError

from memorybot.errors import SourceError
from memorybot.ingest import ocr
from memorybot.ingest.capacity import PDF_PAGE_CHARACTERS
from memorybot.ingest.layout.direction import is_mostly_right_to_left, mirror
from memorybot.ingest.layout.elements import Row, Rule, Word
from memorybot.ingest.layout.marks import with_marks
from memorybot.ingest.layout.rows import group_rows, text_of
from memorybot.ingest.layout.ruled import join_rules
from memorybot.ingest.layout.spelling import UNKNOWN
from memorybot.ingest.readers.pdf.annotations import read_annotations
from memorybot.ingest.readers.pdf.drawings import Drawings, read_drawings
from memorybot.ingest.readers.pdf.fonts import GlyphNames
from memorybot.ingest.readers.pdf.forms import with_values
from memorybot.ingest.readers.pdf.glyphs import SLANTED, read_words, turn
from memorybot.ingest.readers.pdf.structure import check_contents, check_page_count, evict_streams, rewritten

# pdfium must never run in two threads at once, even on different files. Its objects are closed under this lock too,
# since the garbage collector would close them in any thread.
_PDFIUM = threading.RLock()
_PAGES_CACHED = 20
_STAMP_CHARACTERS = 100  # a scanner or a court may print this much on a scan
_OUTLINED_SEGMENTS = 1_000  # a page that draws this much and has no text may have its letters as shapes


@dataclass
class Page:
    rows: list[Row] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)  # text outside the flow: comments, and what runs another way
    direction: int = 0
    top: float = 0
    bottom: float = 0
    gap: Literal["", "damaged", "scanned", "skipped"] = ""
    cause: str = ""  # for which it was skipped
    is_recognised: bool = False


def read_pages(data: bytes, reader: PdfReader) -> Iterator[Page]:
    check_page_count(reader)
    with _PDFIUM:
        document = _open(data, reader)
    try:
        names = GlyphNames()
        for index, source in enumerate(reader.pages):
            yield _page(document, index, source, names)
            if index % _PAGES_CACHED == _PAGES_CACHED - 1:
                evict_streams(reader)
    finally:
        with _PDFIUM:
            document.close()


def render_page(data: bytes, number: int, pixels: int) -> bytes:
    """A page as a PNG whose longer side has so many pixels. Pages count from 1."""
    picture = BytesIO()
    try:
        with _PDFIUM, closing(PdfDocument(data)) as document:
            document.init_forms()
            page = document[number - 1]
            with closing(page.render(scale=pixels / max(*page.get_size(), 1))) as bitmap:
                bitmap.to_pil().save(picture, "PNG")
    except PdfiumError as error:
        raise SourceError(f"Page {number} cannot be drawn.", "Open the file itself.") from error
    return picture.getvalue()


def _open(data: bytes, reader: PdfReader) -> PdfDocument:
    """Open the file with pdfium or, if that fails or misses pages, a copy that pypdf has repaired and decrypted."""
    with suppress(PdfiumError):
        document = PdfDocument(data)
        if len(document) == len(reader.pages):
            return document
        document.close()
    return PdfDocument(rewritten(reader))


def _page(document: PdfDocument, index: int, source: PageObject, names: GlyphNames) -> Page:
    try:
        check_contents(source)
        annotations = read_annotations(source)
        with _PDFIUM, closing(document[index]) as drawn, closing(drawn.get_textpage()) as text:
            PDF_PAGE_CHARACTERS.check(text.count_chars(), None)
            drawings, box, upright = read_drawings(drawn.raw), drawn.get_bbox(), drawn.get_rotation() // 90
            drawings.lines += annotations.strikes
            rules = list(drawings.rules(upright))
            by_direction = read_words(text.raw, rules, partial(names.letters, source))
    except SourceError as error:
        return Page(gap="skipped", cause=str(error))
    except MemoryError:
        raise
    except Exception:  # a parser can raise anything on a damaged page, and the others are still worth having
        return Page(gap="damaged")
    sizes = {way: sum(len(word.text) for word in words) for way, words in by_direction.items()}
    direction = max(sizes.keys() - {SLANTED}, key=sizes.__getitem__, default=upright)
    top, bottom = sorted([turn(box[0], box[1], direction)[1], turn(box[2], box[3], direction)[1]])
    page = Page(direction=direction, top=top, bottom=bottom)
    words = by_direction.pop(direction, [])
    page.asides = [_aside(others, way) for way, others in by_direction.items()] + annotations.comments
    if _is_scan(characters := sum(sizes.values()), drawings, (box[2] - box[0]) * (box[3] - box[1])):
        if not ocr.is_installed():
            page.gap = "scanned"
        elif (scan := _recognise(document, index)) and _characters(scan) > 1.5 * characters:
            scan.asides = annotations.comments
            return scan
    rules = rules if direction == upright else list(drawings.rules(direction))
    words = with_values(with_marks(words, rules), annotations.fields, direction)
    page.rules = join_rules(rules)
    if is_mostly_right_to_left("".join(word.text for word in words)):
        page.rules = mirror(words, page.rules)
    page.rows = group_rows(words)
    _name_bullets(page.rows)
    return page


def _characters(page: Page) -> int:
    return sum(len(word.text.replace(" ", "")) for row in page.rows for word in row.words)


def _name_bullets(rows: list[Row]) -> None:
    """Take an unknown glyph that stands alone before a line's words for a bullet."""
    for first, *rest in (row.words for row in rows):
        if first.text == UNKNOWN and rest and rest[0].text[0].isalpha() and rest[0].left - first.right > first.size / 4:
            first.text = "•"


def _aside(words: list[Word], direction: int) -> str:
    if direction == SLANTED:
        return " ".join(word.text for word in words)
    return "\n".join(text_of(row.words) for row in group_rows(with_marks(words, ())))


def _is_scan(characters: int, drawings: Drawings, area: float) -> bool:
    if characters:
        return characters < _STAMP_CHARACTERS and drawings.picture_area > 0.8 * area
    return drawings.picture_area > 0 or drawings.segments > _OUTLINED_SEGMENTS


def _recognise(document: PdfDocument, index: int) -> Page:
    with _PDFIUM, closing(document[index]) as drawn:
        scale = min(ocr.LONGEST_SIDE / max(*drawn.get_size(), 1), 300 / 72)
        with closing(drawn.render(scale=scale)) as bitmap:
            picture = bitmap.to_pil().copy()
    rows = group_rows(ocr.recognise(picture))
    return Page(rows, bottom=picture.height, is_recognised=True)
