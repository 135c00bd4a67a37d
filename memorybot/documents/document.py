"""One source as text to read: its passages in order, each with its place."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from memorybot.documents.catalog import SourceName
from memorybot.ingest.readers import is_container
from memorybot.ingest.table_spans import repeated_header
from memorybot.storage.sql.passages import StoredPassage
from memorybot.types import Passage

_BATCH = 200
# How readers spell a numbered place, after any headings. A record of JSON Lines has its path after its line.
_NUMBERED = re.compile(
    r"(?:(.*), )?(page|line|row|slide)s? (\d+)(?:-(\d+))?(?: \(printed (.*?)\))?(?: \(recognised by OCR\))?", re.DOTALL
)
_HOME = re.compile(r" \(home \w+\)$")  # ends a key that another home has taken
_JSON_LINE = re.compile(r"line (\d+), \$")


class Location(NamedTuple):
    """A passage's location, taken apart."""

    heading: str  # the headings above it, or the name of a place that has no number
    unit: str = ""  # page, line, row or slide
    first: int = 0
    last: int = 0
    printed: str = ""  # the number printed on a page, where it differs
    is_record: bool = False  # a row, or a line of JSON Lines, whose text is its fields and not the file's own lines


def parse_location(location: str, context: str) -> Location:
    """Take a stored location apart. The context shows whether it is only headings, one of which may end in "page 3"."""
    if context.endswith(f" > {location}"):
        return Location(location)
    if record := _JSON_LINE.match(location):
        return Location("", "line", int(record[1]), int(record[1]), is_record=True)
    if found := _NUMBERED.fullmatch(location):
        first, last = int(found[3]), int(found[4] or found[3])
        return Location(found[1] or "", found[2], first, last, found[5] or "", is_record=found[2] == "row")
    return Location(location)


def location_of(passage: StoredPassage) -> Location:
    return parse_location(passage.location, passage.context)


def own_text(text: str, at: Location) -> str:
    """A passage's text without the header of a table that it only repeats."""
    is_verbatim = at.unit == "line" and not at.is_record and text.count("\n") == at.last - at.first
    return text if is_verbatim else text.removeprefix(repeated_header(text))


def joined(passages: Sequence[StoredPassage]) -> str:
    """Consecutive passages as the text that they were cut from, as far as that is known."""
    texts: list[str] = []
    before = None
    for passage in passages:
        own = own_text(passage.text, at := location_of(passage))
        repeated = passage.text.removesuffix(own)
        if before and at.unit == "line" and not at.is_record and not (repeated and at == before):
            texts.append("\n" * (at.first - before.last) or " ")
        elif before and repeated:
            texts.append(repeated[-1])  # a line break before a row, and a space before the rest of one
        elif before:
            is_at_table = texts[-1].endswith("|") or own.startswith("|")
            texts.append("\n\n" if is_at_table else "\n")
        texts.append(own)
        before = at
    return "".join(texts)


def goes_on(this: Location, following: Location) -> bool:
    """Whether the next passage belongs to the same section, page or table."""
    return this.heading == following.heading and (this.unit in ("line", "row") or this == following)


def holds_files(key: str) -> bool:
    """Whether a source is an archive or mail, whose files each count their own pages, lines or rows."""
    return is_container(_HOME.sub("", key))


def spell_range(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"


@dataclass(frozen=True)
class Document:
    """A stored source or an attached file. Passages are fetched as they are needed, since there may be very many."""

    source: SourceName
    size: int  # in passages
    fetch: Callable[[int, int], Sequence[StoredPassage]]  # those from one position up to another

    def passages(self, start: int = 0, stop: int | None = None) -> Iterator[StoredPassage]:
        stop = self.size if stop is None else min(stop, self.size)
        for first in range(max(start, 0), stop, _BATCH):
            yield from self.fetch(first, min(first + _BATCH, stop))

    def stretches(self) -> Iterator[tuple[StoredPassage, StoredPassage]]:
        """The first and last passage of each table of rows, which may be very long, and any other passage twice."""
        passages = self.passages()
        while first := next(passages, None):
            last = first
            if (at := location_of(first)).unit == "row":
                stop = self._end_of_rows(at.heading, first.position)
                (last,), passages = self.fetch(stop - 1, stop), self.passages(stop)
            yield first, last

    def _end_of_rows(self, heading: str, start: int) -> int:
        def is_past(position: int) -> bool:
            at = self.location(position)
            return (at.heading, at.unit) != (heading, "row")

        return bisect_left(range(self.size), True, start + 1, key=is_past)

    def location(self, position: int) -> Location:
        return next(map(location_of, self.fetch(position, position + 1)), Location(""))

    @cached_property
    def extent(self) -> Location:
        """The unit that cites it, with its first and last number. The unit is empty if it has none."""
        first, last = self.location(0), self.location(self.size - 1)
        is_one_count = first.unit == last.unit and not holds_files(self.source.key)
        return Location("", first.unit, first.first, last.last) if is_one_count else Location("")

    def positions(self, first: int, last: int, among: range | None = None) -> range:
        """The positions of the passages that hold these pages, lines or rows, in all of it or in one sheet."""
        among = range(self.size) if among is None else among
        start = bisect_left(among, first, key=lambda position: self.location(position).last)
        return among[start : bisect_left(among, last + 1, start, key=lambda at: self.location(at).first)]

    @property
    def has_sheets(self) -> bool:
        """Whether it has several tables of rows, each numbered from 1."""
        return self.extent.unit == "row" and self.location(0).heading != self.location(self.size - 1).heading

    def as_passage(self, stored: StoredPassage, score: float = 0) -> Passage:
        following = self.location(stored.position + 1) if stored.position + 1 < self.size else None
        return as_passage(stored, self.source, score, following)


def as_passage(stored: StoredPassage, source: SourceName, score: float, following: Location | None) -> Passage:
    """A stored passage as a result, given the location of the one after it."""
    return Passage(
        stored.id,
        stored.text,
        source.key,
        stored.location,
        score,
        name=source.name,
        positions=(stored.position, stored.position),
        goes_on=following is not None and goes_on(location_of(stored), following),
    )
