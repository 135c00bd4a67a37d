"""How many parts a source may have, so that reading it fits MAX_READING_MB.

Memory and time go by the number of tags, lines or cells far more than by bytes. Each limit is set by the densest input
of its format, which benchmarks/dense.py measures. The counts here are made on the raw bytes, before any parsing.
"""

import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from memorybot.config import DEFAULT_LIMITS, Limits
from memorybot.errors import SourceError
from memorybot.ingest.limits import check_nesting

_TEXT_LINE = re.compile(rb"\S[^\r\n]*+")
_RTF_BLOCK_END = re.compile(rb"\\(?:par|cell|nestcell)(?![a-z])")
_CHUNK = 1 << 16


class Capacity(NamedTuple):
    """A limit on one kind of part. It grows in proportion to MAX_READING_MB."""

    usual: int
    unit: str
    whole: str
    cure: str = "Split it into parts"

    def most(self, limits: Limits) -> float:
        return self.usual * limits.max_reading_mb / DEFAULT_LIMITS.max_reading_mb

    def check(self, number: float, limits: Limits | None) -> None:
        """Raise SourceError if `number` is over the limit. Without `limits`, the limit is fixed at its usual value."""
        if number > (most := self.most(limits or DEFAULT_LIMITS)):
            hint = self.cure + (", or raise MAX_READING_MB, the memory that reading may take." if limits else ".")
            raise SourceError(f"It is over the limit of {round(most, 3):,.12g} {self.unit} for {self.whole}.", hint)

    def check_matches(self, pattern: re.Pattern[bytes], data: bytes, limits: Limits) -> None:
        """Check the number of a pattern's matches, and count no further than the limit."""
        self.check(sum(1 for _ in islice(pattern.finditer(data), int(self.most(limits)) + 1)), limits)


PASSAGES = Capacity(500_000, "passages or rows", "one source")
CHARACTERS = Capacity(250_000_000, "characters", "one source")
HTML_MB = Capacity(50, "MB", "HTML")
HTML_ELEMENTS = Capacity(500_000, "elements", "HTML")
HTML_ATTRIBUTES = Capacity(2_000_000, "attributes", "HTML")
MARKDOWN_MB = Capacity(50, "MB", "Markdown")
MARKDOWN_LINES = Capacity(500_000, "lines of text", "Markdown")
STRUCTURED_MB = Capacity(100, "MB", "JSON, CSV, code or a notebook")
LINES = Capacity(3_000_000, "lines", "Markdown, code or a notebook")
JSON_VALUES = Capacity(5_000_000, "values", "JSON or a notebook")
CSV_CELLS = Capacity(6_000_000, "cells", "a CSV file")
WORKBOOK_CELLS = Capacity(5_000_000, "cells", "a workbook", "Split it into parts, delete stray cells far from the data")
WORKBOOK_CHARACTERS = Capacity(100_000_000, "characters", "a workbook")
MARKUP_MB = Capacity(120, "MB of unpacked text and formatting", "a document, slides or a book")
MARKUP_NODES = Capacity(6_000_000, "tags and attributes", "a document, slides or a book")
RTF_CONTROLS = Capacity(10_000_000, "groups and control words", "Rich Text")
RTF_BLOCKS = Capacity(1_000_000, "paragraphs and cells", "Rich Text")
PDF_PAGES = Capacity(50_000, "pages", "a PDF")
PDF_PAGE_MB = Capacity(50, "MB of unpacked text and drawings", "a page of a PDF", "Print that page as a picture")
PDF_PAGE_CHARACTERS = Capacity(1_000_000, "characters", "a page of a PDF", "Print it on several pages")
MESSAGE_LINES = Capacity(2_000_000, "lines", "an email with its attachments")
MESSAGE_CHARACTERS = Capacity(20_000_000, "characters", "the text of an email")


def count_lines(data: bytes) -> int:
    return max(data.count(b"\n"), data.count(b"\r"))


def check_html(data: bytes, limits: Limits | None) -> None:
    HTML_MB.check(len(data) / 1e6, limits)
    data = _narrow(data)
    HTML_ELEMENTS.check(data.count(b"<") - data.count(b"</"), limits)
    HTML_ATTRIBUTES.check(count_attributes(data), limits)


def check_markdown(data: bytes, limits: Limits) -> None:
    MARKDOWN_MB.check(len(data) / 1e6, limits)
    LINES.check(lines := count_lines(data), limits)
    if lines >= MARKDOWN_LINES.most(limits):
        MARKDOWN_LINES.check_matches(_TEXT_LINE, _narrow(data), limits)


def check_code(data: bytes, limits: Limits) -> None:
    STRUCTURED_MB.check(len(data) / 1e6, limits)
    LINES.check(count_lines(data), limits)


def check_json(data: bytes, limits: Limits) -> None:
    """Each value follows a comma or a bracket, or has a line of its own. Those signs within strings count too."""
    STRUCTURED_MB.check(len(data) / 1e6, limits)
    values = sum(map(data.count, (b",", b"[", b"{")))
    if values > JSON_VALUES.most(limits):
        check_nesting(data[:_CHUNK], limits)  # which is the better cause for a file of nothing but brackets
    JSON_VALUES.check(values or count_lines(data), limits)
    check_nesting(data, limits)


def check_notebook(data: bytes, limits: Limits) -> None:
    check_json(data, limits)
    data = _narrow(data)
    LINES.check(data.count(b"\\n"), limits)
    PASSAGES.check(data.count(b'"cell_type"'), limits)


def check_rich_text(data: bytes, limits: Limits) -> None:
    RTF_CONTROLS.check(data.count(b"{") + data.count(b"\\") - data.count(b"\\'"), limits)
    RTF_BLOCKS.check_matches(_RTF_BLOCK_END, data, limits)


def check_parts(archive: ZipFile, parts: Collection[ZipInfo], limits: Limits) -> None:
    """Check the markup in these files of a package. An end tag counts too, and stands for the text before it."""
    MARKUP_MB.check(sum(part.file_size for part in parts) / 1e6, limits)
    nodes = 0
    for part in parts:
        for chunk in _chunks(archive, part):
            MARKUP_NODES.check(nodes := nodes + chunk.count(b"<") + count_attributes(chunk), limits)


def _chunks(archive: ZipFile, part: ZipInfo) -> Iterator[bytes]:
    """Yield a file's bytes, unless it is encrypted or oddly packed, which its reader will name."""
    if not part.flag_bits & 1 and part.compress_type in (ZIP_STORED, ZIP_DEFLATED):
        with archive.open(part) as file:
            yield from map(_narrow, iter(partial(file.read, _CHUNK), b""))


def count_attributes(data: bytes) -> int:
    return data.count(b'="') + data.count(b"='")


def _narrow(data: bytes) -> bytes:
    """The bytes without NULs, so that markup in UTF-16 is counted as in ASCII."""
    return data.replace(b"\0", b"")
