"""Keeps copies of one text from filling a turn's slots."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

from memorybot.storage.protocols import Keywords

# Shares of word pairs that two texts have in common. Rows of a table can be alike and still all be wanted.
_ALIKE = 0.7
_COPY = 0.8
_NEAR_WORDS = 5
_VERSIONS = 2  # a near copy may be the one with the new price, so a second one keeps its place
_COMPARED = 20  # copies score about the same, so they come close together
_WORD = re.compile(r"[^\W\u0e00-\U0002ffff]+|\w")  # in scripts without spaces, a character

Item = TypeVar("Item")
Shingles = frozenset[int]  # the hashes of its pairs of words


@lru_cache(256)
def shingles(text: str) -> Shingles:
    """The text's pairs of words, hashed."""
    return frozenset(map(hash, pairwise(["", *_WORD.findall(text.casefold())])))


def overlap(one: Shingles, other: Shingles) -> float:
    """The Jaccard similarity."""
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


def is_copy(one: str, other: str, keywords: Keywords) -> bool:
    """Whether two texts are near copies that also agree around the keywords, as two leases may not on the rent."""
    return overlap(shingles(one), shingles(other)) >= _COPY and _near(one, keywords) == _near(other, keywords)


def diversified(best_first: Iterable[Item], text_of: Callable[[Item], str], keywords: Keywords) -> Iterator[Item]:
    """The items without repeats and further copies. Those merely like two better ones come last."""
    kept: deque[tuple[str, Shingles]] = deque(maxlen=_COMPARED)
    later = []
    for item in best_first:
        text = text_of(item)
        shape = shingles(text)
        alike = [other for other, other_shape in kept if overlap(shape, other_shape) >= _ALIKE]
        if text in alike:
            continue
        if len(alike) < _VERSIONS:
            kept.append((text, shape))
            yield item
        else:
            later.append((item, text, alike))
    yield from (item for item, text, alike in later if not any(is_copy(text, other, keywords) for other in alike))


def _near(text: str, keywords: Keywords) -> set[str]:
    """The words around those that the query asks for."""
    words = _WORD.findall(text.casefold())
    stems = tuple(term[:5] for term in keywords)  # a stem need not be the start of its word, but its own start is
    asked = (at for at, word in enumerate(words) if word.startswith(stems))
    return {word for at in asked for word in words[max(0, at - _NEAR_WORDS) : at + _NEAR_WORDS + 1]}
