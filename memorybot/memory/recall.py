"""Chooses the excerpts of past conversations that a turn sends."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memorybot.memory.excerpts import date_in_words, speaker_of
from memorybot.retrieval.corpus import Hit
from memorybot.stores.conversations import Said
from memorybot.types import Conversation, Passage

CHARACTERS_PER_CONVERSATION = 1_000
_CURRENT_STORE_BONUS = 0.5


@dataclass(frozen=True)
class Excerpt:
    passage: Passage
    said: Said
    heading: str  # the day, and the store if it is another


def choose_excerpts(hits: Sequence[Hit], said: Mapping[int, Said], store: str, limit: int) -> list[Excerpt]:
    """The best excerpts from at most `limit` conversations: grouped by conversation, each in time order."""

    def score(hit: Hit) -> float:
        return hit.score + _CURRENT_STORE_BONUS * (said[hit.passage.parent_id].conversation.store == store)

    room = limit * CHARACTERS_PER_CONVERSATION
    chosen: dict[Conversation, list[Hit]] = defaultdict(list)
    for hit in sorted((hit for hit in hits if hit.passage.parent_id in said), key=score, reverse=True):
        conversation = said[hit.passage.parent_id].conversation
        if len(hit.passage.text) <= room and (conversation in chosen or len(chosen) < limit):
            chosen[conversation].append(hit)
            room -= len(hit.passage.text)

    groups = [sorted(group, key=lambda hit: (hit.passage.parent_id, hit.passage.position)) for group in chosen.values()]
    groups.sort(key=lambda group: (said[group[0].passage.parent_id].message.time, group[0].passage.parent_id))
    return [_excerpt(hit, score(hit), said[hit.passage.parent_id], store) for group in groups for hit in group]


def _excerpt(hit: Hit, score: float, said: Said, store: str) -> Excerpt:
    conversation, message = said.conversation, said.message
    elsewhere = f", in the store {conversation.store}" if conversation.store != store else ""
    location = f"{date_in_words(message.time)} {message.time:%H:%M}, {speaker_of(message)}{elsewhere}"
    passage = Passage(hit.passage.id, hit.passage.text, conversation.name, location, score, "memory")
    return Excerpt(passage, said, f"{message.time:%A}, {date_in_words(message.time)}{elsewhere}")
