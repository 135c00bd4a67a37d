"""Facts as a model reports them: the known ones that it is shown, and the check of the new ones that it returns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import model_validator

from memorybot.chat.fences import fenced
from memorybot.memory.fact_histories import can_share_a_key, key_for
from memorybot.memory.fact_syntax import subject_and_value
from memorybot.memory.facts import MAX_FACT_CHARACTERS, Facts
from memorybot.models.schemas import StrictModel
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Scope
from memorybot.text import one_line, storable
from memorybot.types import Fact, Message

SUBJECT_CHARACTERS, TOPICS_CHARACTERS = 60, 100
KNOWN_FACTS_SHOWN = 20


class ExtractedFact(StrictModel):
    message: int
    value: str
    subject: str
    replaces: int
    adds: bool
    instruction: bool
    topics: str

    @model_validator(mode="before")
    @classmethod
    def _allow_fewer_fields(cls, fields: Any) -> Any:
        """A home's own upkeep.md may not ask for these two, and not every server enforces the schema."""
        return {"replaces": 0, "adds": False, **fields} if isinstance(fields, dict) else fields


def nearest_facts(facts: Facts, scope: Scope, texts: Sequence[str]) -> list[Fact]:
    """The current facts nearest to these texts. The model sees them, so that it can say which one has changed."""
    said = set(terms(" ".join(texts)))
    current = [history[-1] for history in facts.histories(scope)]
    current.sort(key=lambda fact: (len(said & set(terms(f"{fact} {fact.topics}"))), fact.order), reverse=True)
    return current[:KNOWN_FACTS_SHOWN]


def numbered_facts(known: Sequence[Fact], length: int, first: int = 1) -> str:
    """The known facts for a request whose texts may have `length` characters. A tight one gets fewer."""
    shown = enumerate(known[: length // 20], first)
    return fenced("facts", [f"{n}. {one_line(str(fact), 120)} ({fact.time.date()})" for n, fact in shown], "\n")


def new_facts(
    facts: Facts,
    scope: Scope,
    store: str,
    items: Sequence[ExtractedFact],
    messages: Sequence[Message],
    shown: Sequence[Fact],
) -> list[Fact]:
    """The reported facts that the user really said and that are not known, each dated by its message."""
    said = [set(terms(message.own_words)) for message in messages]
    known, found = facts.record.all(scope.user), list[Fact]()
    for item in items:
        value = re.sub(r"^User, message \d+[^:]*: ", "", clean_line(item.value, MAX_FACT_CHARACTERS))  # a copied label
        subject = subject_and_value(value)[0] or clean_line(item.subject, SUBJECT_CHARACTERS)
        source = _source(value, item.message, said)
        if source is None or not subject or value.endswith(("?", "？")):
            continue
        message = messages[source]
        if 0 < item.replaces <= len(shown) and can_share_a_key(shown[item.replaces - 1], message):
            key = shown[item.replaces - 1].key
        else:
            key = key_for(subject, [*known, *found], adds=item.adds)
        if any((other.key, other.message_id) == (key, message.id) for other in found):
            key = key_for(subject, (), adds=True)  # said at once, so neither is the later one
        topics = clean_line(item.topics, TOPICS_CHARACTERS)
        fact = Fact(subject, value, message.time, store, item.instruction, topics, message.id, key=key)
        found.append(replace(fact, sort_time=message.sort_time))
    return facts.new_among(scope, found)


def clean_line(text: str, length: int) -> str:
    return one_line(storable(text), length)


def _source(value: str, number: int, said: Sequence[set[str]]) -> int | None:
    """The index of the message that holds most of a value's words, if one does."""
    words = set(terms(value))
    # Small models miscount, so the number that they give only settles a tie.
    best = max(range(len(said)), key=lambda index: (len(words & said[index]), index + 1 == number))
    return best if 2 * len(words & said[best]) > len(words) else None
