"""Weighs a message against the turns before it, by how well it does in a search of its own.

No message is classed as a follow-up or as small talk. A follow-up finds little by itself, so the earlier turns weigh
more and may bring in passages. Small talk finds as little and asks nothing, so next to nothing is relevant to it.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import islice

import numpy as np

from memorybot.retrieval.fusion import LEAST_SIMILARITY, Hit
from memorybot.retrieval.query import Query
from memorybot.retrieval.search import Search
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Keywords, Vectors
from memorybot.storage.sql.passages import StoredPassage

# The cosine of a message's closest passage: one that any words reach in a large store, and one that shows a subject.
_BY_CHANCE, _CLOSE = 0.3, 0.55
_LEAST_WEIGHT = 0.3  # of the earlier turns, which then still choose among the message's own matches
_SPECIFIC_SHARE = 1 / 3  # of the leaning that is left after each further thing that a message names
LEANS = 0.5  # the leaning from which a message counts as being on the earlier subject
_MOST_BORROWED = 6  # passages that are relevant to the earlier turns only
_TIE = 1.5  # standard deviations

KeywordScores = Callable[[Keywords, Collection[int]], dict[int, float]]


class OwnMatches:
    """What a message finds without the earlier turns, and what follows from that for a search with them."""

    def __init__(self, query: Query, search: Search, keyword_scores: KeywordScores) -> None:
        self._query, self._search, self._keyword_scores = query, search, keyword_scores
        self._scores = dict(search.keyword_scores)
        closest = max((self._similarity(one) for one in search.passages if not self._is_echo(one)), default=0.0)
        self._closest = closest - search.least_similarity + LEAST_SIMILARITY  # on the local embedder's scale

    @property
    def leaning(self) -> float:
        """From 0 for a message that stands on its own to 1 for a brief question that is close to nothing."""
        return self._vagueness if self._query.asks else 0

    @property
    def context_weight(self) -> float:
        """What the earlier turns weigh beside the message."""
        return _LEAST_WEIGHT + (1 - _LEAST_WEIGHT) * self.leaning

    def review(self, hits: Sequence[Hit], named: Collection[int]) -> list[Hit]:
        """The hits of the whole query, relevant only as far as the message bears them out, and its own best ahead.

        `named` are the sources that the message itself names.
        """
        if unscored := {hit.passage.id for hit in hits} - self._scores.keys():
            self._scores |= dict.fromkeys(unscored, 0.0) | self._keyword_scores(self._query.keywords, unscored)
        own = self._own(hits) | {hit.passage.id for hit in hits if hit.is_relevant and hit.passage.parent_id in named}
        others = (hit.passage.id for hit in hits if hit.is_relevant and not self._is_echo(hit.passage))
        relevant = own.union(islice(others, self._borrowed))
        reviewed = [Hit(hit.passage, hit.score, hit.passage.id in relevant) for hit in hits]
        return self._with_own_best_ahead(reviewed) if self._query.earlier and not named else reviewed

    @property
    def _vagueness(self) -> float:
        by_matches = float(np.interp(self._closest, (_BY_CHANCE, _CLOSE), (1, 0)))
        return min(by_matches, _SPECIFIC_SHARE ** max(self._query.specificity - 1, 0))

    @property
    def _may_be_small_talk(self) -> bool:
        """Whether the message is terse and close to nothing. A reply that shares no keyword has to be closer."""
        least = _CLOSE if self._query.earlier and not any(self._scores.values()) else _BY_CHANCE
        return self._query.is_terse and self._search.vector is not None and self._closest < least

    @property
    def _borrowed(self) -> int:
        """How many of the best hits are relevant for the earlier turns' sake. A short sentence may be a request."""
        if not self._query.earlier:
            return 0
        if self._query.asks:
            return int(_MOST_BORROWED * self.leaning)
        return int(len(self._query.words) > 2 and self._vagueness >= _SPECIFIC_SHARE)

    def _own(self, hits: Sequence[Hit]) -> set[int]:
        """The passages that are relevant to the message itself."""
        passages = [hit.passage for hit in hits if not self._is_echo(hit.passage)]
        if not self._may_be_small_talk:
            return {one.id for one in passages if self._scores[one.id] > 0 or self._is_close(one)}
        # Here either sign alone is likely chance. But a name has no meaning to an embedder, so the best match stays.
        sharing = [one for one in passages if self._scores[one.id] > 0]
        best = sorted(sharing, key=lambda one: -self._scores[one.id])[:1]
        if not best and self._closest >= _BY_CHANCE:
            best = sorted(passages, key=self._similarity)[-1:]
        named = set() if self._query.earlier else self._matching_as_names([one.id for one in sharing])
        return {one.id for one in sharing if self._is_close(one) or not one.vector} | {one.id for one in best} | named

    def _with_own_best_ahead(self, hits: list[Hit]) -> list[Hit]:
        """Put one of the message's best matches first, or second if it leans. The earlier turns only say which."""
        own = [hit for hit in self._search.hits if hit.is_relevant]
        best = {hit.passage.id for hit in own if hit.score >= own[0].score - _TIE}
        relevant = [at for at, hit in enumerate(hits) if hit.is_relevant]
        ahead = relevant[: 2 if self.leaning >= LEANS else 1]
        found = next((at for at in relevant if hits[at].passage.id in best), None)
        if found is not None and found not in ahead:
            hits.insert(ahead[-1], hits.pop(found)._replace(score=hits[ahead[-1]].score))
        return hits

    def _is_close(self, passage: StoredPassage) -> bool:
        return self._similarity(passage) >= self._search.least_similarity

    def _similarity(self, passage: StoredPassage) -> float:
        vector: Vectors | None = self._search.vector
        return float(np.frombuffer(passage.vector, "<f4") @ vector) if passage.vector and vector is not None else 0.0

    def _matching_as_names(self, ids: list[int]) -> set[int]:
        """The passages that hold every keyword, as of one name, and the best for each, as of several.

        The index is asked, since it also has what is not in a passage's text, such as its note's tags.
        """
        with_all, best = set(ids), set()
        for term in self._query.keywords if ids else ():
            scores = {one: score for one, score in self._keyword_scores({term: 1}, ids).items() if score}
            with_all &= scores.keys()
            best.update(sorted(scores, key=scores.__getitem__)[-1:])
        return with_all | best

    def _is_echo(self, passage: StoredPassage) -> bool:
        """Whether a passage only repeats a terse reply, as all earlier thanks do."""
        query = self._query
        may_be = query.is_terse and query.earlier and len(passage.text) <= 2 * len(query.message)
        return bool(may_be) and set(terms(passage.text)) <= query.keywords.keys()
