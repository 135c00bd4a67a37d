"""Keeps copies of one text from filling a turn's slots."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

# Shares of word pairs that two texts have in common. Rows of a table can be alike and still all be wanted.
_ALIKE = 0.7
_COPY = 0.9
_VERSIONS = 2  # a near copy may be the one with the new price, so a second one keeps its place
_COMPARED = 20  # copies score about the same, so they come close together
_WORD = re.compile(r"[^\W\u0e00-\U0002ffff]+|\w")  # in scripts without spaces, a character

Item = TypeVar("Item")
Shape = frozenset[int]  # the hashes of its pairs of words


@lru_cache(256)
def shape_of(text: str) -> Shape:
    return frozenset(map(hash, pairwise(["", *_WORD.findall(text.casefold())])))


def are_alike(one: Shape, other: Shape) -> bool:
    return _overlap(one, other) >= _ALIKE


def varied(best_first: Iterable[Item], text_of: Callable[[Item], str]) -> Iterator[Item]:
    """The items without repeats and further copies. Those merely like two better ones come last."""
    kept: deque[tuple[str, Shape]] = deque(maxlen=_COMPARED)
    later = []
    for item in best_first:
        text = text_of(item)
        if any(text == other for other, _ in kept):
            continue
        shape = shape_of(text)
        overlaps = [_overlap(shape, other) for _, other in kept]
        if sum(overlap >= _ALIKE for overlap in overlaps) < _VERSIONS:
            kept.append((text, shape))
            yield item
        elif max(overlaps) < _COPY:
            later.append(item)
    yield from later


def _overlap(one: Shape, other: Shape) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0
