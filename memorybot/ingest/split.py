"""Cuts text into passages of about the same number of tokens in any script."""

import re
from collections.abc import Iterable, Iterator

from memorybot.ingest.blobs import without_base64
from memorybot.ingest.pipe_tables import find_tables
from memorybot.ingest.table_spans import Span, repeated_header, table_spans
from memorybot.text import storable
from memorybot.types import Piece, Section

VERSION = 3  # raise it when readers or splitting improve, and sources whose files are unchanged are read again

# Sizes are in UTF-8 bytes, which track tokens far better than characters do: a token is about four bytes of
# English, or one Chinese character of three.
PASSAGE_BYTES = 1_200
_FRAGMENT_SHARE = 1 / 6  # of a passage's room is kept for a heading before it, or a last sentence after it
FRAGMENT_BYTES = round(PASSAGE_BYTES * _FRAGMENT_SHARE)
_INDENT = re.compile(r"^[ \t]+\Z", re.MULTILINE)
_DEEPEST_INDENT = 200
_LONGEST_CAPTION = 300  # characters above a table that stay with it, or below it
_CAPTION_STARTS = [re.compile(r"\n\s*\n"), re.compile(r"[.!?:;。]\n")]
_NOTE = re.compile(r"\s*+\S.*?(?=\n\s*\n)", re.DOTALL)
_TIGHT_DASHES = re.compile(r"^\|(?:-\|)+$", re.MULTILINE)
_WINDOW = 1_000_000  # characters. The splitter holds every word of its text, in 50 times their size
_SEPARATORS = [
    r"\n\n+",
    r"(?<=[.!?:;])\n",
    r"(?<=[.!?]) |[。！？]",
    r"\n",
    r"[ \t、，；]",
    r"(?s:.{50})",  # an unbroken run; the library's own last resort goes character by character
]


def split_text(text: str, size: int = PASSAGE_BYTES) -> list[str]:
    """Split text into verbatim parts of at most `size` bytes, at paragraphs or sentences where it can."""
    if _size(text) <= size:
        return [text.strip()] if text.strip() else []
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    splitter = RecursiveCharacterTextSplitter(
        _SEPARATORS,
        keep_separator="end",
        is_separator_regex=True,
        chunk_size=round(size * (1 - _FRAGMENT_SHARE)),
        chunk_overlap=0,
        length_function=_size,
    )
    parts = (part.strip() for window in _windows(text) for part in splitter.split_text(window))
    return _merge_fragments(text, list(filter(None, parts)), size)


def _windows(text: str) -> Iterator[str]:
    """Cut a long text into stretches that the splitter can hold."""
    start = 0
    while start < len(text):
        end = len(text) if len(text) - start <= _WINDOW else last_break(text, start + _WINDOW // 2, start + _WINDOW)
        yield text[start:end]
        start = end


def last_break(text: str, start: int, end: int) -> int:
    """Where the last paragraph between these offsets begins, or else the last line, sentence or word."""
    found = (at + len(mark) for mark in ("\n\n", "\n", ". ", "。", " ") if (at := text.rfind(mark, start, end)) >= 0)
    return next(found, end)


def _merge_fragments(text: str, parts: list[str], size: int) -> list[str]:
    """Merge a very short part with its neighbour, since a heading or a last sentence says little alone."""
    fragment_size = size * _FRAGMENT_SHARE
    spans: list[tuple[int, int]] = []
    for number, part in enumerate(parts, 1):
        start = text.index(part, spans[-1][1] if spans else 0)
        end = start + len(part)
        if spans:
            is_fragment = _size(text[slice(*spans[-1])]) < fragment_size or (
                number == len(parts) and _size(part) < fragment_size
            )
            if is_fragment and _size(text[spans[-1][0] : end]) <= size:
                start = spans.pop()[0]
        spans.append((start, end))
    return [text[start:end] for start, end in spans]


def split_sections(title: str, sections: Iterable[Section]) -> Iterator[Piece]:
    """Split a source's sections into passages, each with its heading path and the location to cite."""
    for section in sections:
        text = without_base64(storable(section.text))
        headings = storable(" > ".join(section.headings))
        context = " > ".join(filter(None, [storable(title), headings]))
        line, start, end = section.first_line, 0, 0
        for span in _prose_spans(text, 0, len(text)) if section.row else _spans(text):
            found, part, place = span.start, text[span.start : span.end], storable(section.place)
            indent = _INDENT.search(text, max(end, found - _DEEPEST_INDENT), found)
            if indent and _size(indent[0] + part) <= PASSAGE_BYTES:  # code means something else without it
                found, part = indent.start(), indent[0] + part
            end = span.end
            if line is not None:
                line, start = line + text.count("\n", start, found), found
                last_line = line + part.count("\n")
                place = f"line {line}" if last_line == line else f"lines {line}-{last_line}"
            elif not span.repeated and repeated_header(part):  # a table's own header, and no line numbers to say so
                part = _TIGHT_DASHES.sub(lambda dashes: dashes[0].replace("-", " - "), part, count=1)
            keywords = "\n".join(filter(None, [storable(section.keywords), span.caption]))
            yield Piece(span.repeated + part, context, ", ".join(filter(None, [headings, place])), keywords)


def _spans(text: str) -> list[Span]:
    """Cut a section's text. A table is cut only if it is long, and keeps the caption above it and a note below it."""
    spans: list[Span] = []
    end = 0
    for table in find_tables(text) if _size(text) > PASSAGE_BYTES else ():
        start = _caption_start(text, end, table.start)
        _add_prose(spans, text, end, start)
        caption, end = text[start : table.start].strip(), table.end
        if _size(text[start:end]) <= PASSAGE_BYTES:
            first, rest = Span(start, end), []
        else:
            first, *rest = table_spans(table, round(PASSAGE_BYTES * (1 - _FRAGMENT_SHARE)), _offsets)
        _join(spans, text, [first._replace(start=text.index(caption, start) if caption else table.start)])
        spans += (span._replace(caption=caption) for span in rest)
    _add_prose(spans, text, end, len(text))
    return spans


def _caption_start(text: str, start: int, table_start: int) -> int:
    """Where the last short paragraphs above a table begin. They are looked for after `start`."""
    earliest = table_start - _LONGEST_CAPTION
    if earliest <= start:
        return start
    breaks = (pattern.search(text, earliest, table_start) for pattern in _CAPTION_STARTS)
    return next((one.end() for one in breaks if one and text[one.end() : table_start].strip()), table_start)


def _add_prose(spans: list[Span], text: str, start: int, end: int) -> None:
    """Add the spans of text that has no table. After a table, a short first paragraph stays with that."""
    if spans and (note := _NOTE.match(text, start, min(end, start + _LONGEST_CAPTION))):
        _join(spans, text, _prose_spans(text, start, note.end()))
        start = note.end()
    _join(spans, text, _prose_spans(text, start, end))


def _join(spans: list[Span], text: str, following: list[Span]) -> None:
    """Add spans. The first becomes part of the one before it, if they fit one passage."""
    if spans and following and _size(spans[-1].repeated + text[spans[-1].start : following[0].end]) <= PASSAGE_BYTES:
        spans[-1], following = spans[-1]._replace(end=following[0].end), following[1:]
    spans += following


def _prose_spans(text: str, start: int, end: int) -> list[Span]:
    return [Span(start + first, start + last) for first, last in _offsets(text[start:end], PASSAGE_BYTES)]


def _offsets(text: str, size: int) -> Iterator[tuple[int, int]]:
    """The start and the end of each part that `split_text` makes."""
    end = 0
    for part in split_text(text, size):
        start = text.index(part, end)
        end = start + len(part)
        yield start, end


def _size(text: str) -> int:
    return len(text.encode())
