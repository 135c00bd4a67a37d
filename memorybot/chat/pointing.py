"""Sends what a message points at: whole if it fits, and otherwise by its best passages."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

from memorybot.documents.catalog import SourceName
from memorybot.documents.document import Document
from memorybot.documents.library import Library
from memorybot.documents.mentions import Mention
from memorybot.documents.parts import Part, describe_size, find_part
from memorybot.documents.reading import READ_SCORE, read_part, tokens_of
from memorybot.errors import UsageError
from memorybot.events import Steps
from memorybot.models.tokens import TokenCounter
from memorybot.retrieval.query import Query
from memorybot.text import count
from memorybot.types import Passage

_MOST_POINTERS = 20
_TOKENS_PER_REMARK = 60
_FEWEST_TOKENS_PER_PASSAGE = 30  # a short row
_NUMBER = re.compile(r"(?<![\w.,-])\d{1,6}(?:-\d{1,6})?(?!\w|[.,]\d)")


@dataclass(frozen=True)
class Pointer:
    document: Document
    part: Part

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.document.source.name, self.part.label]))


@dataclass
class Pointed:
    """What is sent for a message's pointers, and what is said about it."""

    passages: list[Passage] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # to the model
    notices: list[str] = field(default_factory=list)  # to the user

    def tell_both(self, text: str) -> None:
        self.remarks.append(text)
        self.notices.append(text)


def point(
    library: Library, mentions: Sequence[Mention], query: Query, room: int, counter: TokenCounter
) -> Steps[Pointed]:
    """Fill up to `room` tokens with what the mentions name. The smallest come first, and leave the rest their room."""
    pointed = Pointed()
    pointers = _pointers(library, mentions, pointed)
    room -= _TOKENS_PER_REMARK * (len(pointers) + len(pointed.remarks))
    readings = [read_part(one.document, one.part, room, counter.count) for one in pointers]
    if (any(one.rest for one in readings) or sum(one.tokens for one in readings) > room) and counter.load(wait=1):
        readings = [read_part(one.document, one.part, room, counter.count) for one in pointers]  # counted exactly now

    sent: dict[int, Sequence[Passage]] = {}
    for index in sorted(range(len(pointers)), key=lambda index: (bool(readings[index].rest), readings[index].tokens)):
        pointer, reading, share = pointers[index], readings[index], room // (len(pointers) - len(sent))
        if not reading.rest and reading.tokens <= share:
            sent[index] = reading.blocks
            pointed.remarks.append(f"{pointer} is given whole.")
            for note in filter(None, [pointer.part.note, reading.gaps]):
                pointed.tell_both(f"{pointer}: {note}")
        else:
            sent[index] = yield from _best_passages(library, pointer, _without(query, mentions), share, counter)
            _say_it_is_cut(pointed, pointer, len(sent[index]))
        room -= sum(tokens_of(passage, counter.count) for passage in sent[index])
    pointed.passages = [replace(passage, score=READ_SCORE) for index in sorted(sent) for passage in sent[index]]
    return pointed


def best_of_each(library: Library, mentions: Sequence[Mention], query: Query) -> Steps[list[Passage]]:
    """The best passage of each part that the mentions name, with its score. What `point` sends is not ranked."""
    best = []
    for pointer in _pointers(library, mentions, Pointed()):
        best += yield from library.rank(pointer.document, pointer.part.positions, _without(query, mentions), 1)
    return best


def _pointers(library: Library, mentions: Sequence[Mention], pointed: Pointed) -> list[Pointer]:
    """The parts that are named, each once. A name that fits several sources, or a wrong part, is said to be so."""
    named: dict[tuple[SourceName, str], None] = {}
    for mention in {(one.name, one.part): one for one in mentions}.values():
        try:
            source = mention.sources[0] if len(mention.sources) == 1 else library.catalog.one(mention.name)
            named[source, mention.part] = None
        except UsageError as error:
            pointed.tell_both(str(error))
    if len(named) > _MOST_POINTERS:
        pointed.tell_both(f"The message names {len(named):,} sources, and only the first {_MOST_POINTERS} are sent.")
    pointers = []
    for source, part in list(named)[:_MOST_POINTERS]:
        try:
            pointers.append(Pointer(document := library.document(source), find_part(document, part)))
        except UsageError as error:
            pointed.tell_both(str(error))
    return pointers


def _best_passages(
    library: Library, pointer: Pointer, query: Query, room: int, counter: TokenCounter
) -> Steps[list[Passage]]:
    """Fill the room, in the document's order: with any part whose number is in the message, the best, and the first."""
    document, positions = pointer.document, pointer.part.positions
    numbered: list[int] = []
    for number in _NUMBER.findall(query.message)[:3]:
        with suppress(UsageError):  # "page 12" or "Kapitel 3" in any language; a wrong guess only adds a page
            numbered += find_part(document, f"chapter {number}" if _has_chapters(document) else number).positions
    limit = max(room, 0) // _FEWEST_TOKENS_PER_PASSAGE
    ranked = yield from library.rank(document, positions, query, min(limit, 1_000))
    in_order = chain(
        (document.as_passage(one) for at in numbered[:limit] if at in positions for one in document.fetch(at, at + 1)),
        ranked,
        map(document.as_passage, document.passages(positions.start, positions.stop)),
    )
    chosen: dict[int, Passage] = {}
    for passage in (one for one in in_order if one.id not in chosen):
        if (room := room - tokens_of(passage, counter.count)) < 0:
            break
        chosen[passage.id] = passage
    return sorted(chosen.values(), key=lambda passage: passage.positions or ())


def _has_chapters(document: Document) -> bool:
    """Whether a number is likelier that of a heading than that of a line."""
    return document.extent.unit == "line" and bool(document.location(document.size - 1).heading)


def _say_it_is_cut(pointed: Pointed, pointer: Pointer, sent: int) -> None:
    name = pointer.document.source.name
    how_much = f"{sent:,} of its {count(len(pointer.part.positions), 'passage')}"
    pointed.remarks.append(
        f"{pointer} is too long to give whole: you see only {how_much}, so do not count or total from them. "
        f"The whole source has {describe_size(pointer.document)}."
    )
    pointed.notices.append(
        f"{pointer} does not fit in the prompt, so the best {how_much} are sent. /summarize {name} covers all of it."
    )


def _without(query: Query, mentions: Sequence[Mention]) -> Query:
    """The query without the names, which every passage of those sources would match."""
    written = [re.escape(mention.written) for mention in mentions if mention.written]
    return query.without(re.compile("|".join(written))) if written else query
