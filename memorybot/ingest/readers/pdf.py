"""Reads PDF, one section for each page, cited by the page's position in the file."""

import logging
import re
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from typing import Any, NamedTuple

from pypdf import PageObject, PdfReader
from pypdf.generic import ArrayObject, IndirectObject, StreamObject

from memorybot.errors import SourceError
from memorybot.ingest.readers.page_numbers import printed_numbers
from memorybot.text import storable
from memorybot.types import Section

# pypdf logs each oddity that it works around, and a logger without a handler writes to stderr.
logging.getLogger("pypdf").addHandler(logging.NullHandler())
logging.getLogger("pypdf").propagate = False

# A space in proportional type, in thousandths of the font size. For a font with no space of its own, as TeX embeds
# them, pypdf guesses twice this and runs the words together.
_PROSE_SPACE_WIDTH = 250
_FIXED_PITCH_FLAG = 1
_PAGES_CACHED = 20
_BYTES_CHECKED = 50_000_000
_SAVE_AGAIN = "Download it again, or open it and print it to a new PDF."

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_SOFT_HYPHEN = re.compile("\xad(?: *\n *)?")
_BROKEN_WORD = re.compile(r"\b(?P<left>\w++)(?P<hyphen>[-\u2010]) *\n *(?=(?P<right>\w+)(?P<more>-\w)?)")
_WORD = re.compile(r"\w+")
_COMPOUND = re.compile(r"\b(?=(\w++)[-\u2010](\w+))")
_CONJUNCTIONS = {"and", "or", "und", "oder"}


class _Run(NamedTuple):
    """A stretch of text in one font."""

    text: str
    is_fixed_pitch: bool


def read(data: bytes) -> Iterator[Section]:
    # All pages come first, since the last may show how a word broken on the first is spelled.
    pages = list(_pages(reader := _open(data)))
    if not any(page.text.strip() for page in pages):
        if any(page.gap == "damaged" for page in pages):
            raise SourceError("It is damaged: no page can be read.", _SAVE_AGAIN)
        raise SourceError("It is scanned or blank, with no text to read.", "Run it through OCR, such as ocrmypdf.")
    spellings = _spellings([page.text for page in pages])
    printed = printed_numbers(reader, [page.text for page in pages])
    for position, (page, number) in enumerate(zip(pages, printed, strict=True), 1):
        if number not in ("", str(position)):
            page = replace(page, place=f"{page.place} (printed {number})")
        if page.text.strip() or page.gap:
            yield replace(page, text=_BROKEN_WORD.sub(lambda broken: _dehyphenate(broken, spellings), page.text))


def _open(data: bytes) -> PdfReader:
    reader = PdfReader(BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise SourceError("It is protected by a password.", "Save a copy without the password.")
    return reader


def _pages(reader: PdfReader) -> Iterator[Section]:
    number = 0
    for number, page in enumerate(reader.pages, 1):
        yield _page(page, f"page {number}")
        if number % _PAGES_CACHED == 0:
            _evict_streams(reader)
    # pypdf passes over a page that it cannot find, which would also shift the numbers of the rest.
    tree = reader.root_object["/Pages"]
    declared = tree.get("/Count") if isinstance(tree, dict) else None
    if isinstance(declared, int) and number < declared:
        raise SourceError("It is damaged: some of its pages are missing.", _SAVE_AGAIN)


def _page(page: PageObject, place: str) -> Section:
    """Read one page. A damaged or scanned page gives a section with a `gap`, which the user is told about."""
    try:
        text = _text(page)
        _check_contents(page)
        is_scanned = not text.strip() and len(page.images) > 0
    except Exception:  # a parser can raise anything on a damaged page, and the others are still worth having
        return Section("", place=place, gap="damaged")
    text = _SOFT_HYPHEN.sub("", storable(text)).translate(_LIGATURES)
    return Section(text, place=place, gap="scanned" if is_scanned else "")


def _text(page: PageObject) -> str:
    """Extract a page's text, with a narrow space width for prose and pypdf's own for fixed-pitch fonts.

    Code listings pad their letters into columns, by gaps that would count as spaces in prose.
    """
    text, as_prose = _extract(page, _PROSE_SPACE_WIDTH)
    if not any(run.is_fixed_pitch for run in as_prose):
        return text
    _, as_listing = _extract(page, None)
    if len(as_listing) != len(as_prose) or "".join(run.text for run in as_prose) != text:
        return text
    parts = []
    follows_prose = False
    for prose, listing in zip(as_prose, as_listing, strict=True):
        if not prose.is_fixed_pitch:
            parts.append(prose.text)
        elif follows_prose and prose.text.startswith(" "):  # the space before a command in a sentence is prose
            parts.append(" " + listing.text.removeprefix(" "))
        else:
            parts.append(listing.text)
        if prose.text.strip():
            follows_prose = not prose.is_fixed_pitch
    return "".join(parts)


def _extract(page: PageObject, space_width: float | None) -> tuple[str, list[_Run]]:
    """Return a page's text and its runs. `space_width` is for fonts that have no space; None lets pypdf guess."""
    runs: list[_Run] = []

    def record_run(text: str, _matrix: object, _text_matrix: object, font: Any, _size: object) -> None:
        runs.append(_Run(text, _is_fixed_pitch(font)))

    return page.extract_text(space_width=space_width, visitor_text=record_run), runs


def _is_fixed_pitch(font: Any) -> bool:
    try:
        face = font["/DescendantFonts"][0].get_object() if "/DescendantFonts" in font else font
        return bool(face["/FontDescriptor"]["/Flags"] & _FIXED_PITCH_FLAG)
    except (LookupError, TypeError, AttributeError):  # a font need not describe itself
        return False


def _check_contents(page: PageObject) -> None:
    """Raise on lost or corrupt contents, which pypdf reads as a blank or shorter page."""
    entry = page.get("/Contents")
    contents = entry.get_object() if isinstance(entry, IndirectObject) else entry
    for part in contents if isinstance(contents, ArrayObject) else [entry]:
        if not isinstance(part, IndirectObject):
            continue
        stream = part.get_object()
        if stream is None:
            raise LookupError(f"object {part.idnum} is missing")
        if isinstance(stream, StreamObject) and stream.get("/Filter") in ("/FlateDecode", ["/FlateDecode"]):
            zlib.decompressobj().decompress(StreamObject.get_data(stream), _BYTES_CHECKED)


def _evict_streams(reader: PdfReader) -> None:
    """Drop the streams from pypdf's cache, which would keep every page's images and drawings until the end.

    pypdf has no call for this, and opening the file again instead parses the whole page tree each time. So this uses
    the undocumented `resolved_objects`: the version is bounded, and tests/test_library_internals.py checks it.
    """
    cached = reader.resolved_objects
    reader.resolved_objects = {key: value for key, value in cached.items() if not isinstance(value, StreamObject)}


def _spellings(pages: list[str]) -> set[str]:
    """Collect the document's words and hyphenated pairs of words, in lower case."""
    spellings: set[str] = set()
    for text in map(str.lower, pages):
        spellings.update(_WORD.findall(text), map("-".join, _COMPOUND.findall(text)))
    return spellings


def _dehyphenate(broken: re.Match[str], spellings: set[str]) -> str:
    """Return the first half of a word that a line end broke, with its hyphen only if the word itself has one."""
    left, right = broken["left"], broken["right"]
    hyphenated = left + broken["hyphen"]
    is_code = not (left[-1].isalpha() and right[0].isalpha())
    is_name = right[0].isupper() and not (left + right).isupper()
    if is_code or is_name or f"{left}-{right}".lower() in spellings:
        return hyphenated
    if (left + right).lower() in spellings:
        return left
    if right in _CONJUNCTIONS:  # pre- and post-war
        return hyphenated + " "
    # Typesetters leave no single letter behind (x-ray), and break a compound at its own hyphens (state-of-the-art).
    is_compound = len(left) == 1 or broken["more"] or broken.string.endswith("-", 0, broken.start())
    return hyphenated if is_compound else left
