"""Reads a part of a document in its own order, as blocks to cite, up to a number of tokens."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from memorybot.documents.document import Document, Location, joined, location_of, own_text, spell_range
from memorybot.documents.parts import Part
from memorybot.storage.sql.passages import StoredPassage
from memorybot.text import cite, some_of
from memorybot.types import Passage

_BLOCK_CHARACTERS = 3_000  # of lines, rows or a section under one citation; a page is one whatever its length
_TOKENS_AROUND_A_BLOCK = 12  # its number, and a mark that it goes on

READ_SCORE = 100.0  # marks what was read or pointed at, and puts it before any search's passages

Count = Callable[[str], int]


@dataclass(frozen=True)
class Reading:
    blocks: tuple[Passage, ...]
    tokens: int
    rest: str = ""  # the part that goes on, if it was cut
    gaps: str = ""  # a sentence on pages that have no text


def tokens_of(passage: Passage, count: Count) -> int:
    """What a passage takes in a prompt, with its citation."""
    return count(passage.text) + count(cite(passage)) + _TOKENS_AROUND_A_BLOCK


def read_part(document: Document, part: Part, room: float, count: Count) -> Reading:
    """As much of a part as fits in `room` tokens. It is cut between blocks, unless not even the first fits."""
    blocks: list[Passage] = []
    taken: list[Location] = []
    used = 0
    for group in _groups(document, part):
        fitting = list(group)
        while fitting and used + (size := tokens_of(block := _block(document, fitting, not blocks), count)) > room:
            fitting = [] if blocks else fitting[: len(fitting) * 3 // 4]
        if fitting:
            blocks.append(block)
            taken += map(location_of, fitting)
            used += size
        if len(fitting) < len(group):
            following = group[len(fitting)]
            rest = _rest(document, part, following, taken[-1] if taken else None)
            if fitting:
                blocks[-1] = replace(blocks[-1], goes_on=True)
            return Reading(tuple(blocks), used, rest, _gaps(document, part, taken, location_of(following).first))
    return Reading(tuple(blocks), used, gaps=_gaps(document, part, taken, None))


def _groups(document: Document, part: Part) -> Iterator[list[StoredPassage]]:
    """The part's passages, in the runs that become one block each."""
    group: list[StoredPassage] = []
    size = 0
    for passage in document.passages(part.positions.start, part.positions.stop):
        if not (passage := _only_lines(passage, part.numbers)).text.strip():
            continue
        if group:
            last, this = location_of(group[-1]), location_of(passage)
            is_full = size + len(passage.text) > _BLOCK_CHARACTERS
            if this.heading != last.heading or (this != last if this.unit in ("page", "slide") else is_full):
                yield group
                group, size = [], 0
        group.append(passage)
        size += len(passage.text)
    if group:
        yield group


def _only_lines(passage: StoredPassage, numbers: range | None) -> StoredPassage:
    """A passage without the lines before and after those that were asked for."""
    at = location_of(passage)
    if numbers is None or at.unit != "line" or (at.first in numbers and at.last in numbers):
        return passage
    lines = own_text(passage.text, at).split("\n")
    if len(lines) != at.last - at.first + 1:  # such as a table that was written in HTML
        return passage
    first, last = max(at.first, numbers.start), min(at.last, numbers[-1])
    text = "\n".join(lines[first - at.first : last - at.first + 1])
    return passage._replace(text=text, location=_spelled(at, first, last))


def _block(document: Document, group: Sequence[StoredPassage], is_first: bool) -> Passage:
    """Passages joined as they stood. Each record says its number, since a block cites only their range.

    A reading that begins within a table gets the header first, unless it is cited by lines, which must be the file's.
    """
    first, places = group[0], list(map(location_of, group))
    if places[0].is_record and places[0] != places[-1]:
        records = groupby(group, location_of)
        text = "\n\n".join(f"({spell_range(at.unit, at.first, at.last)})\n{joined(list(one))}" for at, one in records)
    else:
        text = joined(group)
    if is_first and places[0].unit != "line":
        text = first.text.removesuffix(own_text(first.text, places[0])) + text
    is_one_place = places[0] == places[-1]
    location = first.location if is_one_place else _spelled(places[0], places[0].first, places[-1].last)
    source, positions = document.source, (first.position, group[-1].position)
    return Passage(first.id, text, source.key, location, READ_SCORE, name=source.name, positions=positions)


def _spelled(at: Location, first: int, last: int) -> str:
    return ", ".join(filter(None, [at.heading, spell_range(at.unit, first, last)]))


def _rest(document: Document, part: Part, following: StoredPassage, last_taken: Location | None) -> str:
    """The part that goes on: in the document's own unit, unless the cut fell inside a page, a line or a row."""
    at = location_of(following)
    end = document.location(part.positions.stop - 1)
    sheet = f"{at.heading} " if document.has_sheets else ""
    is_between_numbers = last_taken is None or last_taken.last < at.first
    if document.extent.unit and is_between_numbers and (not sheet or at.heading == end.heading):
        last = part.numbers[-1] if part.numbers else end.last
        return sheet + (str(at.first) if at.first == last else f"{at.first}-{last}")
    return spell_range("passage", following.position + 1, part.positions.stop)


def _gaps(document: Document, part: Part, taken: Sequence[Location], stop: int | None) -> str:
    unit = document.extent.unit
    if unit not in ("page", "slide") or (part.label and not part.numbers):
        return ""
    asked, read = part.numbers or range(1, document.extent.last + 1), {location.first for location in taken}
    missing = [str(number) for number in range(asked.start, stop or asked.stop) if number not in read]
    return f"There is no text on {unit} {some_of(missing, 20)}: blank, scanned or damaged." if missing else ""
