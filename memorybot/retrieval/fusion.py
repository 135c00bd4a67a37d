"""One score from a vector score and a keyword score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memorybot.retrieval.cross_lingual import TokenMatch
from memorybot.storage.protocols import Vectors
from memorybot.storage.sql.passages import StoredPassage

# The local embedder gives unrelated texts a cosine near 0, and seldom one as high as this.
LEAST_SIMILARITY = 0.2
# What is like the very best hits is often on the subject too, in other words than the question's.
_SEEDS = 5
_LIKENESS_SHARE = 0.5


class Hit(NamedTuple):
    passage: StoredPassage
    score: float
    is_relevant: bool  # it shares a keyword with the query, or is close to it


def fuse(
    passages: Sequence[StoredPassage],
    vector: Vectors | None,
    keyword_scores: Sequence[float],
    bonuses: NDArray[np.float64] | float = 0.0,
    tokens: TokenMatch | None = None,
) -> list[Hit]:
    """The sum of both scores, each standardised over the candidates, best first. It keeps margins that ranks lose.

    With `tokens`, keywords count only as far as they cover the query, and matches of tokens make up the rest.
    """
    keywords = np.array(keyword_scores)
    coverage, least_similarity = (tokens.coverage, tokens.least_similarity) if tokens else (1.0, LEAST_SIMILARITY)
    scores, relevant = coverage * standardised(keywords) + bonuses, keywords > 0
    if tokens:
        scores += (1 - coverage) * standardised(tokens.scores(passages))
    embedded = [row for row, passage in enumerate(passages) if passage.vector]
    if vector is not None and embedded:  # a passage with no vector yet counts as average
        vectors = np.frombuffer(b"".join(one.vector or b"" for one in passages), "<f4").reshape(len(embedded), -1)
        similarities = vectors @ vector
        scores[embedded] += standardised(similarities)
        relevant[embedded] |= similarities >= least_similarity
        seeds = np.argsort(-scores[embedded])[:_SEEDS]
        if relevant[embedded][seeds].sum() == _SEEDS:  # without keywords to bear them out, the seeds are less sure
            scores[embedded] += coverage * _LIKENESS_SHARE * standardised(vectors @ vectors[seeds].mean(axis=0))
    # Of equals, the newest comes first.
    hits = map(Hit, passages, scores.round(4).tolist(), relevant.tolist())
    return sorted(hits, key=lambda hit: (-hit.score, -hit.passage.id))


def standardised(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """In standard deviations from the mean."""
    if not values.size or (spread := values.std()) < 1e-6:
        return np.zeros(len(values))
    return np.asarray((values - values.mean()) / spread, np.float64)
