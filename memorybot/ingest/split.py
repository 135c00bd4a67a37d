"""Cuts text into passages of about the same number of tokens in any script."""

import re
from collections.abc import Iterable, Iterator

from memorybot.text import storable
from memorybot.types import Piece, Section

VERSION = 2  # raise it when readers or splitting improve, and each source is read again at its next sync

# Sizes are in UTF-8 bytes, which track tokens far better than characters do: a token is about four bytes of
# English, or one Chinese character of three.
PASSAGE_BYTES = 1_200
_FRAGMENT_SHARE = 1 / 6  # of a passage's room is kept for a heading before it, or a last sentence after it
_INDENT = re.compile(r"^[ \t]+\Z", re.MULTILINE)
_DEEPEST_INDENT = 200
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
    return _merge_fragments(text, [stripped for part in splitter.split_text(text) if (stripped := part.strip())], size)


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
        text = storable(section.text)
        headings = storable(" > ".join(section.headings))
        context = " > ".join(filter(None, [storable(title), headings]))
        line, start, end = section.first_line, 0, 0
        for part in split_text(text):
            place = storable(section.place)
            if line is not None:
                found = text.index(part, end)
                indent = _INDENT.search(text, max(end, found - _DEEPEST_INDENT), found)
                if indent and _size(indent[0] + part) <= PASSAGE_BYTES:  # code means something else without it
                    found, part = indent.start(), indent[0] + part
                line += text.count("\n", start, found)
                start, end = found, found + len(part)
                last_line = line + part.count("\n")
                place = f"line {line}" if last_line == line else f"lines {line}-{last_line}"
            yield Piece(part, context, ", ".join(filter(None, [headings, place])))


def _size(text: str) -> int:
    return len(text.encode())
