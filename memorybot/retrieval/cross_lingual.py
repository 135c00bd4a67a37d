"""Matches a query's words across languages, where keywords find nothing or only noise."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from memorybot.models.protocols import CrossLingualEmbedder
from memorybot.storage.protocols import Keywords, Scope
from memorybot.storage.sql.change_log import indexed_text
from memorybot.storage.sql.passages import StoredPassage

_MOST_TERMS = 64  # enough to tell how well a long message is covered

CountHolding = Callable[[Sequence[Collection[str]], Scope], list[int] | None]


class TokenMatch:
    """Scores passages by how close their tokens come to each of a query's. `coverage` is `keyword_coverage`'s."""

    def __init__(self, embedder: CrossLingualEmbedder, query: str, coverage: float) -> None:
        self.coverage = coverage
        self.least_similarity = embedder.least_similarity
        self._embedder = embedder
        self._query = query
        self._similarities: dict[int, NDArray[np.float32]] = {}  # by passage, since a search ranks several times

    def scores(self, passages: Sequence[StoredPassage]) -> NDArray[np.float32]:
        """A token that most of the passages match counts for little, as a common keyword does."""
        if not passages or self.coverage == 1:
            return np.zeros(len(passages), np.float32)
        if new := {one.id: indexed_text(one.context, one.text) for one in passages if one.id not in self._similarities}:
            self._similarities.update(
                zip(new, self._embedder.match_tokens(self._query, list(new.values())), strict=True)
            )
        similarities = np.array([self._similarities[one.id] for one in passages])
        return np.asarray(similarities @ (1 - similarities.mean(axis=0)), np.float32)


def keyword_coverage(keywords: Keywords, scores: Mapping[int, float], count_holding: CountHolding) -> float:
    """The share of the query that its best keyword hit holds, rare terms weighing most.

    It is near 1 within a language. Across languages it is near 0, since only names and chance words match.
    """
    if not scores:
        return 0.0
    terms = list(islice(keywords, _MOST_TERMS))
    groups, best = [[term] for term in terms], max(scores, key=scores.__getitem__)
    counts = count_holding([(), *groups], Scope())
    held = count_holding(groups, Scope(among=[best]))
    if not (counts and held):
        return 0.0
    weights = [
        keywords[term] * math.log((counts[0] + 1) / (count + 0.5))  # BM25's inverse document frequency
        for term, count in zip(terms, counts[1:], strict=True)
    ]
    return float(np.average(held, weights=weights))
