"""Chooses the excerpts of past conversations that a turn sends."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from memorybot.events import Steps
from memorybot.memory.duplicates import Candidate, without_repeats
from memorybot.memory.excerpts import date_in_words, speaker_of
from memorybot.memory.query_hints import QueryHints, query_hints
from memorybot.retrieval.corpus import Corpus
from memorybot.retrieval.diversity import diversified
from memorybot.retrieval.fusion import Hit
from memorybot.retrieval.query import Query
from memorybot.storage.protocols import Keywords, Scope
from memorybot.storage.sql.timeline import Place, Timeline
from memorybot.types import Passage

CHARACTERS_PER_CONVERSATION = 1_000
_POOL = 60

# A subject lasts for a few messages, and only some of them name it. So each of the best hits brings in the
# messages within reach of it, and lends them a share of its score.
_BEST_HITS = 20
_REACH = 2
_NEIGHBOUR_SHARE = 0.3
_CURRENT_STORE_BONUS = 0.5


@dataclass(frozen=True)
class Excerpt:
    passage: Passage
    place: Place
    heading: str  # the day, and the store if it is another


def recall(
    corpus: Corpus, timeline: Timeline, query: Query, scope: Scope, store: str, limit: int, excluded: Collection[int]
) -> Steps[list[Excerpt]]:
    """Excerpts from up to `limit` conversations, without the `excluded` messages: grouped, each in time order."""
    ranked, keywords = yield from _candidates(corpus, timeline, query, scope, store, _POOL + 10 * limit, excluded)
    chosen = _choose(ranked[: 1 if query.is_small_talk else None], limit, keywords)
    return in_time_order([_excerpt(one, store) for one in chosen])


def rank_excerpts(corpus: Corpus, timeline: Timeline, query: Query, scope: Scope, store: str) -> Steps[list[Excerpt]]:
    """The excerpts that match a query, the best first. Repeats stay, since a lookup may be counting them."""
    ranked, _ = yield from _candidates(corpus, timeline, query, scope, store, 2 * _POOL, ())
    return [_excerpt(one, store) for one in ranked if one.is_relevant]


def in_time_order(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Grouped by conversation, the earliest first, and within each in the order spoken."""
    spoken = sorted(excerpts, key=lambda one: (one.place.position, one.passage.id))
    starts: dict[int, tuple[float, int]] = {}
    for one in spoken:
        starts.setdefault(one.place.conversation_id, (one.place.time.timestamp(), one.place.message_id))
    return sorted(spoken, key=lambda one: starts[one.place.conversation_id])


def excerpt_of(id: int, text: str, place: Place, score: float, store: str) -> Excerpt:
    """A message's text, dated and placed as it is seen from `store`."""
    elsewhere = f", in the store {place.store}" if place.store != store else ""
    location = f"{date_in_words(place.time)} {place.time:%H:%M}, {speaker_of(place)}{elsewhere}"
    passage = Passage(id, text, place.conversation_name, location, score, "memory")
    return Excerpt(passage, place, f"{place.time:%A}, {date_in_words(place.time)}{elsewhere}")


def _candidates(
    corpus: Corpus, timeline: Timeline, query: Query, scope: Scope, store: str, pool: int, excluded: Collection[int]
) -> Steps[tuple[list[Candidate], Keywords]]:
    """The hits and their neighbours, the best first, and the keywords that they were found by."""
    hints = query_hints(query, timeline, scope, excluded)
    search = yield from corpus.search(hints.query, scope, pool, excluded)
    if hints.periods:
        search.include(timeline.during(hints.periods, scope, _POOL))
    best = [hit for hit in search.hits[:_BEST_HITS] if hit.is_relevant]
    search.include(timeline.around([hit.passage.parent_id for hit in best], _REACH))
    places = timeline.metadata({hit.passage.parent_id for hit in search.hits})
    ranked = _rank([hit for hit in search.hits if hit.passage.parent_id in places], places, hints, store)
    return ranked, hints.query.keywords


def _rank(hits: Sequence[Hit], places: Mapping[int, Place], hints: QueryHints, store: str) -> list[Candidate]:
    lent: dict[tuple[int, int], float] = defaultdict(float)
    lenders = {hit.passage.parent_id: hit.score for hit in reversed(hits) if hit.is_relevant and hit.score > 0}
    for message_id, score in lenders.items():
        place = places[message_id]
        for step in range(1, _REACH + 1):
            lent[place.conversation_id, place.position - step] += score
            lent[place.conversation_id, place.position + step] += score
    candidates = []
    for hit in hits:
        place = places[hit.passage.parent_id]
        borrowed = lent[place.conversation_id, place.position]
        if hit.is_relevant or borrowed or (hints.wants_the_talk and hints.in_period(place)):
            own = hit.score + hints.bonus(place) + _CURRENT_STORE_BONUS * (place.store == store)
            candidates.append(Candidate(hit.passage, place, own + _NEIGHBOUR_SHARE * borrowed, own, hit.is_relevant))
    # A fact that was said once, in passing, has no neighbours to lend to it. The best hit by itself stays first.
    first = max(candidates, key=lambda one: one.own_score, default=None)
    return sorted(candidates, key=lambda one: (one is not first, -one.score, -one.passage.id))


def _choose(ranked: Sequence[Candidate], limit: int, keywords: Keywords) -> list[Candidate]:
    """The conversations that together are likeliest to hold the answer, and then the best of them that fits."""
    ranked = without_repeats(ranked, keywords, keep_another=limit > 2)
    weights: dict[int, float] = defaultdict(float)
    for count, one in enumerate(diversified(ranked, _line, keywords), 1):
        weights[one.place.conversation_id] += math.exp(one.score) if count > 1 else math.inf
        if count >= _BEST_HITS and len(weights) >= limit:
            break
    conversations = set(sorted(weights, key=lambda id: -weights[id])[:limit])
    room = limit * CHARACTERS_PER_CONVERSATION
    # Lazy, so that it goes by the room that is left.
    fitting = (one for one in ranked if one.place.conversation_id in conversations and len(one.passage.text) <= room)
    chosen = []
    for one in diversified(fitting, _line, keywords):
        if len(one.passage.text) <= room:
            chosen.append(one)
            room -= len(one.passage.text)
    return chosen


def _line(one: Candidate) -> str:
    return f"{one.place.speaker} {one.passage.text}"


def _excerpt(one: Candidate, store: str) -> Excerpt:
    return excerpt_of(one.passage.id, one.passage.text, one.place, one.score, store)
