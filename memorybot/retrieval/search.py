"""One search of a corpus: its candidates, each with both scores."""

from collections.abc import Callable, Collection, Mapping

from memorybot.retrieval.fusion import Hit, fuse
from memorybot.storage.protocols import Vectors
from memorybot.storage.sql.passages import PassageRecord, StoredPassage

KeywordScorer = Callable[[Collection[int]], Mapping[int, float]]


class Search:
    def __init__(
        self,
        record: PassageRecord,
        vector: Vectors | None,
        scorer: KeywordScorer,
        excluded: Collection[int],
        among: Collection[int] | None,
    ) -> None:
        self.hits: list[Hit] = []  # best first
        self._vector = vector
        self._record = record
        self._scorer = scorer
        self._excluded = excluded  # the parents whose passages are never candidates
        self._among = among  # if set, the only passages that can be
        self._passages: list[StoredPassage] = []
        self._keyword_scores: dict[int, float] = {}

    def include(self, ids: Collection[int], keyword_scores: Mapping[int, float] | None = None) -> None:
        """Make candidates of these passages too. The caller knows that the user may see them."""
        known = keyword_scores or {}
        new = {*ids, *known} - self._keyword_scores.keys()
        if not (new := {id for id in new if self._among is None or id in self._among}):
            return
        self._keyword_scores |= {**dict.fromkeys(new, 0.0), **known, **self._scorer(new - known.keys())}
        self._passages += [one for one in self._record.fetch(new) if one.parent_id not in self._excluded]
        self.hits = fuse(self._passages, self._vector, [self._keyword_scores[one.id] for one in self._passages])
