"""Reads a PDF's outline with pypdf, and finds where on its page each heading stands."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pypdf import PdfReader

from memorybot.ingest.layout.elements import Block, Line
from memorybot.ingest.layout.spelling import plain_letters
from memorybot.ingest.readers.pdf.glyphs import turn

_NOT_WORDS = re.compile(r"[\W_]+")
_LONGEST_NUMBERING = 12  # characters, such as "Appendix A", that the page or the outline may have alone


class Bookmark(NamedTuple):
    level: int
    title: str
    left: float | None
    top: float | None


def read_bookmarks(reader: PdfReader) -> dict[int, list[Bookmark]]:
    """The outline's entries, by the index of their page."""
    found: dict[int, list[Bookmark]] = defaultdict(list)
    try:
        for level, entry in _entries(reader.outline, 1):
            if (index := reader.get_destination_page_number(entry)) is not None and entry.title:
                left, top = (float(at) if isinstance(at, int | float) else None for at in (entry.left, entry.top))
                found[index].append(Bookmark(level, str(entry.title), left, top))
    except Exception:  # a parser can raise anything on a damaged outline, and the text is whole without it
        return {}
    return found


def _entries(outline: Sequence[Any], level: int) -> Iterator[tuple[int, Any]]:
    for entry in outline:
        yield from _entries(entry, level + 1) if isinstance(entry, list) else [(level, entry)]


def locate(bookmarks: Sequence[Bookmark], blocks: Sequence[Block], direction: int) -> list[tuple[int, Bookmark]]:
    """Pair each bookmark with the first block under it: the line that has its title, or else the one it points at."""
    lines = [_letters(block.text) if isinstance(block, Line) else "" for block in blocks] if bookmarks else []
    located = []
    start = 0
    for bookmark in bookmarks:
        title = _letters(bookmark.title)
        y = turn(bookmark.left or 0, bookmark.top, direction)[1] if bookmark.top and not direction % 2 else None
        matches = [at for at, line in enumerate(lines) if _is_title(line, title)]
        below = [at for at, block in enumerate(blocks) if y is not None and block.y >= y - 1]
        if y is not None and matches:
            start = min(matches, key=lambda at: abs(blocks[at].y - y) + (0 if lines[at] == title else 5))
            start = 0 if start == 1 and 0 in below and _is_overline(blocks[0]) else start
        elif matches := [at for at in matches if at >= start]:
            start = next((at for at in matches if lines[at] == title), matches[0])
        elif y is not None:
            start = next((at for at in below if at >= start), below[0] if below else len(blocks))
        located.append((start, bookmark))
    return sorted(located, key=lambda pair: pair[0])


def _is_overline(block: Block) -> bool:
    """Whether a page's first line may belong to the title below it, as "Chapter 2" or a firm's name does."""
    return isinstance(block, Line) and len(block.text) < 60 and (block.text.isupper() or block.text[-1].isalnum())


def _letters(text: str) -> str:
    return _NOT_WORDS.sub("", plain_letters(text).casefold())


def _is_title(line: str, title: str) -> bool:
    """Whether a line is the title, with or without a number, or the first line of a long one."""
    shorter, longer = sorted((line, title), key=len)
    if longer.endswith(shorter) and len(longer) - len(shorter) <= min(_LONGEST_NUMBERING, 2 * len(shorter)):
        return bool(shorter)
    return len(line) > 20 and title.startswith(line)
