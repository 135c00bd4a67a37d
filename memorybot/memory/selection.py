"""Chooses, from ranked excerpts of past conversations, those that fit a turn's allowance."""

import math
from collections import defaultdict
from collections.abc import Sequence

from memorybot.memory.allowance import Allowance
from memorybot.memory.duplicates import Candidate, without_repeats
from memorybot.retrieval.diversity import diversified
from memorybot.storage.protocols import Keywords

_VOTERS = 20  # the best excerpts, whose scores choose the conversations
_RIVALS = 8  # of this many best excerpts the newest is always sent, since it may correct the others
_TEMPERATURE = 3.0  # of the softmax that turns scores into each excerpt's chance of holding the answer
_PRICE = 1.5  # the higher, the less is sent beyond the first N x 1,000 characters


def select(
    ranked: Sequence[Candidate], briefs: Sequence[Candidate], allowance: Allowance, keywords: Keywords
) -> list[Candidate]:
    """The briefs, and then the best excerpts of the conversations that are likeliest to hold the answer."""
    ranked = without_repeats(ranked, keywords, keep_another=allowance.limit > 2)
    chosen = {one.passage.id: one for one in briefs}
    if not ranked:
        return list(chosen.values())
    leads = _leads(ranked)
    conversations = _conversations(ranked, leads, allowance.conversations, keywords)
    questions = {one.exchange: one for one in ranked if one.place.role == "user" and one.passage.position == 0}
    best = max(one.score for one in ranked)
    total = sum(math.exp((one.score - best) / _TEMPERATURE) for one in ranked)
    used = sum(len(one.passage.text) for one in briefs)

    def growth(one: Candidate) -> int:
        there = chosen.get(one.passage.id)
        return len(one.passage.text) - (len(there.passage.text) if there else 0)

    def is_wanted(one: Candidate) -> bool:
        chance = math.exp((one.score - best) / _TEMPERATURE) / total
        return one.place.conversation_id in conversations and _is_worth(chance, growth(one), used, allowance)

    # The prompt drops the lowest scores first when it is short of room, so the leads take the highest.
    in_order = [*(one._replace(score=best) for one in leads), *(one for one in ranked if one not in leads)]
    for one in diversified(filter(is_wanted, in_order), _line, keywords):  # lazy, so it goes by the room left
        question = questions.get(one.exchange) if one.is_answer else None
        for part in (one, question._replace(score=max(one.score, question.score))) if question else (one,):
            if 0 < growth(part) <= allowance.most_characters - used:
                used += growth(part)
                chosen[part.passage.id] = part
    return list(chosen.values())


def _leads(ranked: Sequence[Candidate]) -> list[Candidate]:
    """What is sent first: the best match by itself, whoever said it, and the newest of the best."""
    match = max(ranked, key=lambda one: one.own_score)
    newest = max(ranked[:_RIVALS], key=lambda one: one.place.order)
    return [match] if newest is match else [match, newest]


def _conversations(ranked: Sequence[Candidate], leads: Sequence[Candidate], limit: int, keywords: Keywords) -> set[int]:
    """Those of the leads, and then those whose excerpts together score highest."""
    weights: dict[int, float] = defaultdict(float, {one.place.conversation_id: math.inf for one in leads})
    for count, one in enumerate(diversified(ranked, _line, keywords), 1):
        weights[one.place.conversation_id] += math.exp(one.score)
        if count >= _VOTERS and len(weights) >= limit:
            break
    return set(sorted(weights, key=lambda id: -weights[id])[:limit])


def _is_worth(chance: float, characters: int, used: int, allowance: Allowance) -> bool:
    """Whether an excerpt's chance pays for its share of the room, whose price rises as it fills.

    One clear hit leaves the others little chance, so little is sent. Many equal hits, as for a list, go on further.
    """
    if used + characters <= allowance.characters:
        return True
    filled = (used + characters) / allowance.most_characters
    return filled <= 1 and chance >= _PRICE * filled**3 * characters / allowance.most_characters


def _line(one: Candidate) -> str:
    return f"{one.place.speaker} {one.passage.text}"
