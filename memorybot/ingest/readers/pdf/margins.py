"""Takes running headers, footers and page counters out of the pages' text."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from memorybot.ingest.layout.cells import is_bold
from memorybot.ingest.layout.elements import Row, overlap, span_of
from memorybot.ingest.layout.rows import split_cells, text_of
from memorybot.ingest.readers.pdf.pages import Page

_NEIGHBOURS = 4  # pages compared on each side: left and right pages can differ, and chapters are short
_MOST_ROWS = 4
_MARGIN = 0.2  # of the page's height
_RIM = 0.045  # of its height: only a printed web page has anything there, and that is never its text
_MOST_UNNUMBERED = 60  # pages before the one that is printed 1
_PARTS = re.compile(r" [|·•–—-] ")
_NUMBER = re.compile(r"(?<!\d)\d{1,5}(?!\d)|^[ivxl]{1,7}$")
_FIGURE = re.compile(r"-?\d+(?:[.,'’ ]\d+)*")
_BARE_COUNTER = re.compile(r"\W*(?:\w+\W*)?#\W*(?:[^\W\d]*\W*\d+)?\W*")  # such as "Page # of 9"
_COUNTER = re.compile(r"#(?: ?/ ?\d+| [^\W\d]{1,3} \d+$)?")  # with the number of pages, if that follows
_NUMBERED_HEADING = re.compile(r"[^\W\d]+ \d+\b\D*$")  # such as "Week 3: Knots"
_ROMAN = [tens + ones for tens in ("", "x", "xx", "xxx", "xl") for ones in ",i,ii,iii,iv,v,vi,vii,viii,ix".split(",")]

_Pattern = tuple[str, int]  # a text with # for one of its numbers, and how far that is ahead of the page


class _Part(NamedTuple):
    """A stretch of a row in a margin."""

    text: str
    patterns: dict[_Pattern, int]  # each with its number


@dataclass
class _Edge:
    """A row at the top or the bottom of a page, and those between it and the paper's edge."""

    row: Row
    parts: list[_Part]
    distance: float  # from the paper's edge
    is_in_margin: bool
    is_title: bool  # at the top, in large type or as a numbered heading
    ends_margin: bool  # a gap divides it from the text

    @property
    def text(self) -> str:
        return " ".join(part.text for part in self.parts)


class _Seen(NamedTuple):
    page: Page
    edges: tuple[list[_Edge], list[_Edge]]  # from the top, and from the bottom
    asides: list[str]

    @property
    def patterns(self) -> set[_Pattern]:
        return {pattern for side in self.edges for edge in side for part in edge.parts for pattern in part.patterns}


def without_margins(pages: Iterable[Page]) -> Iterator[tuple[Page, str]]:
    """Yield each page without its running lines, and with the number that they count, if any.

    Their words become asides of the first page that has them, since a letterhead may be all that names the sender.
    """
    earlier: deque[_Seen] = deque(maxlen=_NEIGHBOURS)
    later: deque[_Seen] = deque()
    kept: deque[set[str]] = deque(maxlen=_NEIGHBOURS)

    def finish() -> tuple[Page, str]:
        seen = later.popleft()
        others = [*earlier, *later]
        texts, number = _strip(seen, others)
        known = set().union(*kept) - _varying(seen, others)
        seen.page.asides = [text for text in dict.fromkeys(texts + seen.asides) if text not in known]
        kept.append({*texts, *(text for text in seen.asides if not text.startswith("[Comment"))})
        earlier.append(seen)
        return seen.page, number

    for position, page in enumerate(pages, 1):
        later.append(_Seen(page, (_edges(page, position, False), _edges(page, position, True)), page.asides))
        if len(later) > _NEIGHBOURS:
            yield finish()
    while later:
        yield finish()


def _edges(page: Page, position: int, from_bottom: bool) -> list[_Edge]:
    rows = page.rows[::-1] if from_bottom else page.rows
    steps = [abs(inner.y - outer.y) for outer, inner in pairwise(rows)]
    size = median(row.size for row in rows) if rows else 0
    edges = []
    for at, row in enumerate(rows[:_MOST_ROWS]):
        if _is_table_row(row, rows[at + 1 : at + 3]):
            break
        distance = page.bottom - row.y if from_bottom else row.y - page.top
        usual = min([*steps[at + 1 : at + 6], 2.4 * size])
        is_apart = at == len(steps) or steps[at] > max(1.25 * usual, 1.6 * min(row.size, size))
        is_apart = is_apart or distance < _RIM * (page.bottom - page.top) or row.size < 0.85 * rows[at + 1].size
        is_apart = is_apart and (from_bottom or at == len(steps) or not _share_a_title(row, rows[at + 1]))
        texts = (part for cell in split_cells(row.words) for part in _PARTS.split(text_of(cell)))
        parts = [_Part(text, dict(_patterns(text, position))) for text in texts]
        is_in_margin = distance < _MARGIN * (page.bottom - page.top)
        is_title = not from_bottom and (row.size > 1.15 * size or (is_bold(row.words) and _is_numbered_heading(row)))
        edges.append(_Edge(row, parts, distance, is_in_margin, is_title, is_apart))
    return edges


def _is_numbered_heading(row: Row) -> bool:
    return bool(_NUMBERED_HEADING.match(text_of(row.words)))


def _share_a_title(row: Row, below: Row) -> bool:
    """Whether two rows are bold, centred on each other and close, as a firm's name above each of its statements."""
    is_centred = abs(sum(span_of(row.words)) - sum(span_of(below.words))) < row.size
    return is_centred and is_bold(row.words + below.words) and below.y - row.y < 3 * row.size


def _is_table_row(row: Row, inner: Sequence[Row]) -> bool:
    """Whether the next rows have their cells in line with this one's, as below a table's repeated header."""
    cells = list(map(span_of, split_cells(row.words)))

    def is_in_line(other: Row) -> bool:
        theirs = list(map(span_of, split_cells(other.words)))
        met = sum(any(overlap(cell, their) > 0 for their in theirs) for cell in cells)
        return len(theirs) > 1 and met >= max(2, len(cells) - 1)

    is_close = len(inner) == 2 and abs(inner[0].y - row.y) < min(1.6 * abs(inner[1].y - inner[0].y), 4 * row.size)
    return 1 < len(cells) < 100 and is_close and all(map(is_in_line, inner))


def _patterns(text: str, position: int) -> Iterator[tuple[_Pattern, int]]:
    for found in _NUMBER.finditer(text) if len(text) <= 200 else ():
        if found[0].isdecimal() or found[0] in _ROMAN:
            number = int(found[0]) if found[0].isdecimal() else _ROMAN.index(found[0])
            rest = text[: found.start()] + "#" + text[found.end() :]
            # A number among words that is far ahead of the page counts something else, such as invoices.
            if number - position < _MOST_UNNUMBERED or not any(map(str.isalpha, rest)):
                yield (rest, number - position), number if found[0].isdecimal() else 0


def _strip(seen: _Seen, others: Sequence[_Seen]) -> tuple[list[str], str]:
    """Remove a page's running rows. Return their text without the counter, and the counter."""
    needed = 1 if len(others) < 4 else 2
    counting = _counting(seen, others, needed)
    texts: list[str] = []
    number = ""
    running: list[Row] = []
    for side, edges in enumerate(seen.edges):
        pending: list[tuple[_Edge, list[str], str]] = []
        for edge in edges:
            counter, words = _counter(edge, counting)
            repeats = sum(any(_is_same(edge, theirs) for theirs in other.edges[side]) for other in others)
            if not (counter is not None or (edge.is_in_margin and repeats >= needed)):
                break
            pending.append((edge, words, str(counter or "")))
            if edge.ends_margin:
                for one, words, counted in pending:
                    running.append(one.row)
                    texts += [" ".join(words)] if words else []
                    number = number or counted
                pending = []
    body = [row for row in seen.page.rows if not any(row is other for other in running)]
    if body or (number and len(seen.page.rows) > 1):  # else they are all that it has to say
        seen.page.rows = body
        return texts, number
    return [], ""


def _is_level(edge: _Edge, other: _Edge) -> bool:
    return abs(edge.distance - other.distance) < edge.row.size


def _is_same(edge: _Edge, other: _Edge) -> bool:
    return _is_level(edge, other) and edge.text == other.text


def _varying(seen: _Seen, others: Sequence[_Seen]) -> set[str]:
    """The lines that have other figures on other pages. Such as an invoice's total, they belong to their own page."""
    return {
        edge.text
        for side, edges in enumerate(seen.edges)
        for edge in edges
        for other in others
        for theirs in other.edges[side]
        if _is_level(edge, theirs)
        and edge.text != theirs.text
        and _FIGURE.sub("#", edge.text) == _FIGURE.sub("#", theirs.text)
    }


def _counter(edge: _Edge, counting: set[_Pattern]) -> tuple[int | None, list[str]]:
    """The number in a row that goes up with the pages, and the row's other parts. It is 0 for a Roman one."""
    is_alone = len(edge.parts) == 1
    for part in edge.parts if not edge.is_title else ():
        for pattern, number in part.patterns.items():
            may_float = is_alone and not any(map(str.isalpha, pattern[0]))  # it can follow the text of a short page
            if (edge.is_in_margin or may_float) and pattern in counting:
                rest = [_COUNTER.sub("", pattern[0]).strip()] if not _BARE_COUNTER.fullmatch(pattern[0]) else []
                return number, [text for one in edge.parts for text in (rest if one is part else [one.text])]
    return None, [part.text for part in edge.parts]


def _counting(seen: _Seen, others: Sequence[_Seen], needed: int) -> set[_Pattern]:
    """The patterns in a page's margins whose numbers keep step with the pages around it.

    A few headings such as "Note 3" can do so by chance, so they yield to a number that keeps step for longer.
    """
    theirs = [other.patterns for other in others]
    found = {pattern for pattern in seen.patterns if sum(pattern in one for one in theirs) >= needed}
    runs = Counter(lead for one in theirs for lead in {lead for _, lead in one})
    longest = max((runs[lead] for _, lead in found), default=0)
    return {pattern for pattern in found if runs[pattern[1]] >= 0.8 * longest}
