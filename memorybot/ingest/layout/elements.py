"""The things on a page. x grows in the direction of reading and y down the page, both in the page's own unit."""

from dataclasses import dataclass, field
from typing import NamedTuple

Span = tuple[float, float]  # from left to right


@dataclass(slots=True)
class Line:
    text: str
    left: float
    y: float
    size: float


@dataclass(slots=True)
class Table:
    rows: list[list[str]]
    header_rows: int
    columns: list[Span]
    y: float
    size: float
    is_header_marked: bool = False  # by bold type, or by words above numbers. Otherwise the first row is a guess
    as_lines: list[Line] = field(default_factory=list)  # set where it may be no more than aligned text


Block = Line | Table


@dataclass(slots=True)
class Word:
    """Characters that were drawn together, in their order on the page from left to right."""

    text: str
    left: float
    right: float
    y: float  # of the baseline
    size: float  # of the font: one em
    order: int = 0  # in which the file draws it
    is_spaced: bool = False  # the file puts a space before it
    is_bold: bool = False
    is_fixed_pitch: bool = False
    is_mirrored: bool = False  # its page reads from right to left, so x was negated
    follows_one_space: bool = False  # whatever its width, the gap before it is a space character and no more
    is_struck: bool = False
    table: Table | None = None  # a ruled table takes its place in the reading order as one word


@dataclass(slots=True)
class Row:
    """The words on one baseline, sorted by x."""

    words: list[Word]
    y: float
    size: float


class Rule(NamedTuple):
    """A horizontal or vertical line."""

    is_horizontal: bool
    at: float  # its y if it is horizontal, or else its x
    start: float
    end: float


def span_of(words: list[Word]) -> Span:
    return min(word.left for word in words), max(word.right for word in words)


def overlap(one: Span, other: Span) -> float:
    """The width that two spans share. It is negative by their distance if they share none."""
    return min(one[1], other[1]) - max(one[0], other[0])
