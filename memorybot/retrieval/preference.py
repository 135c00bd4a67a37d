"""Ranks the passages of the sources that a question names higher, without hiding better ones elsewhere."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from memorybot.retrieval.corpus import Corpus
from memorybot.retrieval.search import Search
from memorybot.storage.protocols import Keywords, Scope

STRONG = 1.5  # a weight from which a question counts as being about the sources
SURE = 3.0  # and one beyond which they gain no more
_PROTECTED = 2  # the best hits of the plain search, which get the bonus too


@dataclass(frozen=True)
class Preference:
    sources: Collection[int]
    passages: Collection[int]
    weight: float  # what their passages gain, in standard deviations
    name: Collection[str] = ()  # the keywords that only name them; without any, they just gain their weight
    name_score: float = 0  # what that name would score as a keyword


def widen(corpus: Corpus, search: Search, keywords: Keywords, preferences: Sequence[Preference], pool: int) -> None:
    """Make candidates of the preferred sources' best passages, which the rest of the store may have crowded out."""
    for one in preferences:
        if one.name and len(one.passages) <= pool:
            search.include(one.passages)
        elif one.name:
            subject = {term: weight for term, weight in keywords.items() if term not in one.name}
            scope = Scope(among=one.passages)
            search.include(corpus.candidates(subject, search.vector, scope, pool) or list(islice(one.passages, pool)))


def keyword_scores(
    corpus: Corpus, search: Search, keywords: Keywords, preferences: Sequence[Preference]
) -> list[float]:
    """The candidates' keyword scores, with a name counted in full for all its source's passages.

    Inside a source its name then tells no passage from another, and the rest of the question decides.
    """
    scores = dict(search.keyword_scores)
    for one in reversed(preferences):  # of several for one source, the first holds
        if one.name:
            own = corpus.keyword_scores({term: keywords[term] for term in one.name if term in keywords}, scores.keys())
            full = max([one.name_score, *own.values()])
            for id in (passage.id for passage in search.passages if passage.parent_id in one.sources):
                scores[id] = search.keyword_scores[id] - own.get(id, 0) + full
    return [scores[passage.id] for passage in search.passages]


def bonuses(search: Search, preferences: Sequence[Preference], plain_best: Sequence[int]) -> NDArray[np.float64]:
    """What each candidate gains. The plain search's best gain as much as any, and so stay if they are better."""
    if not preferences:
        return np.zeros(len(search.passages))
    gains = [
        max((one.weight for one in preferences if passage.parent_id in one.sources), default=0.0)
        for passage in search.passages
    ]
    strongest = max((one.weight for one in preferences if one.weight >= STRONG), default=0.0)
    protected = plain_best[:_PROTECTED]
    is_protected = [passage.id in protected for passage in search.passages]
    return np.asarray(np.maximum(gains, strongest * np.array(is_protected)).clip(0, SURE), np.float64)
