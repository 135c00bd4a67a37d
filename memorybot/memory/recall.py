"""Finds and ranks the excerpts of past conversations that a turn sends."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from memorybot.events import Steps
from memorybot.memory.allowance import Allowance
from memorybot.memory.duplicates import Candidate
from memorybot.memory.excerpts import clock_remark, date_in_words, speaker_of
from memorybot.memory.query_hints import QueryHints, is_within, query_hints
from memorybot.memory.selection import select
from memorybot.retrieval.corpus import Corpus
from memorybot.retrieval.fusion import Hit
from memorybot.retrieval.query import Query
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.timeline import Place, Timeline
from memorybot.text import one_line
from memorybot.types import Passage

_POOL = 60
_CHARACTERS_PER_CANDIDATE = 100  # the pool grows with the allowance

# A subject lasts for a few messages, and only some of them name it. So each of the best hits brings in the
# messages within reach of it, and lends them a share of its score.
_BEST_HITS = 20
_REACH = 2
_NEIGHBOUR_SHARE = 0.15
_CONVERSATION_SHARE = 0.3  # of the best score in its conversation
_CURRENT_STORE_BONUS = 0.5

# A long answer has many words to match, and says little about the user. A short one is not held back.
_ANSWER_PENALTY = 6.0
_LONG_ANSWER = 300  # characters
_LATER_EXCERPT_PENALTY = 1.5  # a message says at its start what it is about

_BRIEFS_SHARE = 1 / 3
_BRIEF_CHARACTERS = (50, 250)


@dataclass(frozen=True)
class Excerpt:
    passage: Passage
    place: Place
    heading: str  # the day, the origin of an imported conversation, and the store if it is another


def recall(
    corpus: Corpus,
    timeline: Timeline,
    query: Query,
    scope: Scope,
    store: str,
    allowance: Allowance,
    excluded: Collection[int],
) -> Steps[list[Excerpt]]:
    """The excerpts that fit the allowance, without the `excluded` messages: grouped, each in time order."""
    hints = query_hints(query, timeline, scope, excluded)
    pool = _POOL + allowance.characters // _CHARACTERS_PER_CANDIDATE
    ranked = yield from _candidates(corpus, timeline, hints, scope, store, pool, excluded)
    if query.is_wordless:
        ranked = sorted(ranked, key=lambda one: -one.own_score)[:1]
    room, score = int(_BRIEFS_SHARE * allowance.most_characters), ranked[0].score if ranked else 0
    briefs = _briefs(corpus, timeline, hints, scope, room, score, excluded) if hints.days_in_brief else []
    return in_time_order([_excerpt(one, store) for one in select(ranked, briefs, allowance, hints.query.keywords)])


def rank_excerpts(corpus: Corpus, timeline: Timeline, query: Query, scope: Scope, store: str) -> Steps[list[Excerpt]]:
    """The excerpts that match a query, the best first. Repeats stay, since a lookup may be counting them."""
    hints = query_hints(query, timeline, scope, ())
    ranked = yield from _candidates(corpus, timeline, hints, scope, store, 2 * _POOL, ())
    # What was said once, in passing, has no neighbours to lend to it. The best match by itself stays first.
    first = max(ranked, key=lambda one: one.own_score, default=None)
    return [_excerpt(one, store) for one in sorted(ranked, key=lambda one: one is not first) if one.is_relevant]


def in_time_order(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Grouped by conversation, the earliest first, and within each in the order spoken."""
    spoken = sorted(excerpts, key=lambda one: (one.place.position, one.passage.id))
    starts: dict[int, tuple[float, int]] = {}
    for one in spoken:
        starts.setdefault(one.place.conversation_id, (one.place.order, one.place.message_id))
    return sorted(spoken, key=lambda one: starts[one.place.conversation_id])


def excerpt_of(id: int, text: str, place: Place, score: float, store: str) -> Excerpt:
    """A message's text, dated and placed as it is seen from `store`."""
    time, origin, day = place.time, place.origin, date_in_words(place.time)
    elsewhere = f", from {origin}" if any(origin) else ""
    elsewhere += f", in the store {place.store}" if place.store != store else ""
    location = f"{day} {time.hour:02}:{time.minute:02}, {speaker_of(place)}{elsewhere}"
    passage = Passage(id, text, place.conversation_name, location, score, "memory")
    return Excerpt(passage, place, f"{time:%A}, {day}{clock_remark(place)}{elsewhere}")


def _candidates(
    corpus: Corpus,
    timeline: Timeline,
    hints: QueryHints,
    scope: Scope,
    store: str,
    pool: int,
    excluded: Collection[int],
) -> Steps[list[Candidate]]:
    """The hits and their neighbours, the best first."""
    search = yield from corpus.search(hints.query, scope, pool, excluded)
    if days := hints.periods or hints.days_in_full:
        search.include(timeline.during(days, scope, _POOL))
    best = [hit for hit in search.hits[:_BEST_HITS] if hit.is_relevant]
    search.include(timeline.around([hit.passage.parent_id for hit in best], _REACH))
    places = timeline.metadata({hit.passage.parent_id for hit in search.hits})
    return _rank([hit for hit in search.hits if hit.passage.parent_id in places], places, hints, store)


def _rank(hits: Sequence[Hit], places: Mapping[int, Place], hints: QueryHints, store: str) -> list[Candidate]:
    lent: dict[tuple[int, int], float] = defaultdict(float)
    best_in: dict[int, float] = defaultdict(float)
    lenders = {hit.passage.parent_id: hit.score for hit in reversed(hits) if hit.is_relevant and hit.score > 0}
    for message_id, score in lenders.items():
        place = places[message_id]
        best_in[place.conversation_id] = max(best_in[place.conversation_id], score)
        for step in range(1, _REACH + 1):
            lent[place.conversation_id, place.position - step] += score
            lent[place.conversation_id, place.position + step] += score
    candidates = []
    for hit in hits:
        place = places[hit.passage.parent_id]
        borrowed = lent[place.conversation_id, place.position]
        if hit.is_relevant or borrowed or is_within(place, hints.days_in_full):
            own = hit.score + hints.bonus(place) + _CURRENT_STORE_BONUS * (place.store == store)
            context = _NEIGHBOUR_SHARE * borrowed + _CONVERSATION_SHARE * best_in[place.conversation_id]
            one = Candidate(hit.passage, place, own + context, own, hit.is_relevant)
            candidates.append(one._replace(score=one.score - penalty) if (penalty := _penalty(one)) else one)
    return sorted(candidates, key=lambda one: (-one.score, -one.passage.id))


def _penalty(one: Candidate) -> float:
    if one.passage.position:
        return _LATER_EXCERPT_PENALTY + _ANSWER_PENALTY * one.is_answer
    return _ANSWER_PENALTY * one.is_answer * min(1, len(one.passage.text) / _LONG_ANSWER)


def _briefs(
    corpus: Corpus,
    timeline: Timeline,
    hints: QueryHints,
    scope: Scope,
    room: int,
    score: float,
    excluded: Collection[int],
) -> list[Candidate]:
    """The start of every conversation of the days asked about.

    If they are too many for the room, as a year's are, only a question on the talk itself gets the newest.
    """
    shortest, longest = _BRIEF_CHARACTERS
    most = room // shortest
    ids = timeline.openings(hints.days_in_brief, scope, excluded, most + 1)
    if not ids or (len(ids) > most and not hints.asks_of_talk):
        return []
    width = min(longest, room // len(ids[:most]))
    openings = corpus.record.fetch([id for id in ids[:most] if scope.among is None or id in scope.among])
    places = timeline.metadata([one.parent_id for one in openings])
    cut = (one._replace(text=one_line(one.text, width)) if len(one.text) > width else one for one in openings)
    return [Candidate(one, places[one.parent_id], score, score, True) for one in cut if one.parent_id in places]


def _excerpt(one: Candidate, store: str) -> Excerpt:
    return excerpt_of(one.passage.id, one.passage.text, one.place, one.score, store)
