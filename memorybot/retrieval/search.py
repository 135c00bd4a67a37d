"""One search of a corpus: its candidates, each with both scores."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from memorybot.retrieval.cross_lingual import TokenMatch
from memorybot.retrieval.fusion import LEAST_SIMILARITY, Hit, fuse
from memorybot.retrieval.query import Query
from memorybot.storage.protocols import Vectors
from memorybot.storage.sql.passages import PassageRecord, StoredPassage

KeywordScorer = Callable[[Collection[int]], Mapping[int, float]]
# Holds a ranking against what the message finds alone, given the sources that it names.
Review = Callable[[Sequence[Hit], Collection[int]], list[Hit]]


class Search:
    def __init__(
        self,
        record: PassageRecord,
        query: Query,
        vector: Vectors | None,
        scorer: KeywordScorer | None,
        excluded: Collection[int],
        among: Collection[int] | None,
        tokens: TokenMatch | None = None,
    ) -> None:
        self.query = query  # with the weight that the earlier turns got
        self.vector = vector
        self.leaning = 0.0  # how far the message leans on those turns, from 0 to 1
        self.review: Review = lambda hits, _: list(hits)
        self.least_similarity = tokens.least_similarity if tokens else LEAST_SIMILARITY
        self.has_keywords = scorer is not None
        self.passages: list[StoredPassage] = []
        self.keyword_scores: dict[int, float] = {}
        self._hits: list[Hit] | None = None
        self._record = record
        self._scorer = scorer
        self._tokens = tokens
        self._excluded = excluded  # the parents whose passages are never candidates
        self._among = among  # if set, the only passages that can be

    @property
    def hits(self) -> list[Hit]:
        """The candidates, best first."""
        if self._hits is None:
            self._hits = self.review(self.ranked([self.keyword_scores[one.id] for one in self.passages]), ())
        return self._hits

    def ranked(self, keyword_scores: Sequence[float], bonuses: NDArray[np.float64] | float = 0.0) -> list[Hit]:
        """The candidates, best first, given a keyword score and a bonus for each of `passages`."""
        return fuse(self.passages, self.vector, keyword_scores, bonuses, self._tokens)

    def rescored(
        self,
        query: Query,
        vector: Vectors | None,
        scorer: KeywordScorer,
        more: Collection[int],
        *,
        matches_tokens: bool,
    ) -> "Search":
        """A search for another query among these candidates and some `more`, without reading a passage twice."""
        tokens = self._tokens if matches_tokens else None
        other = Search(
            self._record, query, vector, scorer if self.has_keywords else None, self._excluded, self._among, tokens
        )
        scores = scorer({*self.keyword_scores, *more}) if self.has_keywords else {}
        other.passages = list(self.passages)
        other.keyword_scores = {id: scores.get(id, 0.0) for id in self.keyword_scores}
        other.include((), {id: scores.get(id, 0.0) for id in more})
        return other

    def include(self, ids: Collection[int], keyword_scores: Mapping[int, float] | None = None) -> None:
        """Make candidates of these passages too. The caller knows that the user may see them."""
        known = keyword_scores or {}
        new = {*ids, *known} - self.keyword_scores.keys()
        if not (new := {id for id in new if self._among is None or id in self._among}):
            return
        scored = self._scorer(new - known.keys()) if self._scorer else {}
        self.keyword_scores |= {**dict.fromkeys(new, 0.0), **known, **scored}
        self.passages += [one for one in self._record.fetch(new) if one.parent_id not in self._excluded]
        self._hits = None
