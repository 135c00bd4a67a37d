"""What is known about a user: each subject's values over time, and which of them bear on a message."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from memorybot.errors import MemorybotError, UsageError
from memorybot.events import Events, Notice, Steps, watched
from memorybot.memory.fact_syntax import is_instruction, say_the_same, subject_key, subject_of, topics_of
from memorybot.retrieval.embedding import Embedding
from memorybot.retrieval.query import Query
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Scope, Vectors
from memorybot.storage.sql.database import in_batches
from memorybot.storage.sql.facts import FactRecord
from memorybot.text import one_line, storable
from memorybot.types import Fact

MAX_FACT_CHARACTERS = 500
_MOST_SENT = 12
# Higher than for passages: two short sentences in the first person are alike for that alone.
_LEAST_SIMILARITY = 0.3
_ASKS_FOR_ALL = re.compile(r"\babout (me|myself)\b|\bwho (am I|I am)\b", re.IGNORECASE)
_SAY_NOTHING = frozenset(terms("user always like want need get make give know think good new now one please tell use"))

History = list[Fact]  # one subject's values, oldest first


@dataclass
class _Known:
    """One state of a user's facts, ready for a turn."""

    facts: list[Fact]
    keys: dict[int, frozenset[str]]
    keywords: dict[int, frozenset[str]]
    vectors: dict[str, dict[int, bytes]]  # by embedder


class Facts:
    """Every user's facts, cached until one of that user's changes."""

    def __init__(self, record: FactRecord, embedding: Embedding) -> None:
        self.record = record
        self._embedding = embedding
        self._cached: Callable[[str, frozenset[int]], _Known] = lru_cache(64)(self._load)

    def histories(self, scope: Scope) -> list[History]:
        return _histories(self._known(scope.user), scope)

    def new_among(self, scope: Scope, told: Iterable[Fact]) -> list[Fact]:
        """The facts among `told` that do not just repeat what was known when they were said."""
        histories = {subject_key(history[0]): history for history in self.histories(scope)}
        new = []
        for fact in sorted(told, key=lambda fact: fact.time):
            history = histories.setdefault(subject_key(fact), [])
            held = [one for one in history if one.time <= fact.time][-1:] or history[:1]
            if not held or not say_the_same(held[0], fact):
                new.append(fact)
                history.append(fact)
                history.sort(key=lambda one: one.time)
        return new

    def embed_new(self, query: Query, scope: Scope) -> Events:
        """Embed the facts that have no vector yet, if this query would use them. Keywords find them otherwise."""
        known = self._known(scope.user)
        if query.is_small_talk or all(fact.standing for fact in known.facts):
            return
        with suppress(MemorybotError):
            vectors = self._vectors(scope.user, known)
            new = [fact for fact in known.facts if fact.id not in vectors]
            if new and (yield from self._embedding.can_embed(query)):
                for batch in in_batches(new, 16):
                    vectors |= yield from self._embed(batch)

    def relevant(self, query: Query, scope: Scope) -> Steps[list[Fact]]:
        """The standing instructions, and then the current facts that bear on the query, the closest first."""
        known = self._known(scope.user)
        current = [history[-1] for history in _histories(known, scope)]
        standing, others = ([fact for fact in current if fact.standing == wanted] for wanted in (True, False))
        if not others or query.is_small_talk:
            return standing
        if _ASKS_FOR_ALL.search(query.message):
            return standing + sorted(others, key=lambda fact: fact.time, reverse=True)
        similarities = yield from self._similarities(query, scope.user, known)
        asked = set(terms(query.text))
        scores = {
            fact: similarities.get(fact.id, 0) + bool(known.keywords[fact.id] & asked)  # either is enough
            for fact in others
        }
        close = [fact for fact in others if scores[fact] >= _LEAST_SIMILARITY]
        return standing + sorted(close, key=lambda fact: -scores[fact])[:_MOST_SENT]

    def _known(self, user: str) -> _Known:
        return self._cached(user, self.record.ids(user))

    def _load(self, user: str, _ids: frozenset[int]) -> _Known:
        facts = self.record.all(user)
        keywords = {fact.id: frozenset(terms(" ".join(_texts(fact)))) - _SAY_NOTHING for fact in facts}
        return _Known(facts, {fact.id: subject_key(fact) for fact in facts}, keywords, {})

    def _similarities(self, query: Query, user: str, known: _Known) -> Steps[dict[int, float]]:
        """Each fact's cosine with the query: that of its own text or of its closest topic. Empty without vectors."""
        # The search of the memory, which uses the same vector, reports a failure.
        vector = yield from watched(
            self._embedding.query_vector(query), lambda event: not isinstance(event, Notice) or not event.cause
        )
        if vector is None:
            return {}
        return {id: _closest(data, vector) for id, data in self._vectors(user, known).items()}

    def _vectors(self, user: str, known: _Known) -> dict[int, bytes]:
        name = self._embedding.embedder().name
        if name not in known.vectors:
            known.vectors[name] = self.record.vectors(user, name)
        return known.vectors[name]

    def _embed(self, facts: Sequence[Fact]) -> Steps[dict[int, bytes]]:
        embedder = self._embedding.embedder()
        texts = list({text: None for fact in facts for text in _texts(fact)})
        embedded: dict[str, Vectors] = {}
        for batch in in_batches(texts, embedder.batch_size):
            yield from embedder.admit(batch)
            embedded |= dict(zip(batch, embedder.embed(batch, is_query=True), strict=True))
        vectors = {fact.id: np.array([embedded[text] for text in _texts(fact)], "<f4").tobytes() for fact in facts}
        self.record.save_vectors(embedder.name, vectors)
        return vectors


def told_fact(text: str, store: str) -> Fact:
    """A fact in the user's own wording, which stays whole as its value."""
    text = re.sub(r"^that ", "", one_line(storable(text)), flags=re.IGNORECASE)
    if not text:
        raise UsageError("There is nothing to remember in that.", "Write the fact after the command.")
    if len(text) > MAX_FACT_CHARACTERS:
        raise UsageError(f"A fact can have {MAX_FACT_CHARACTERS} characters.", "Add a longer text as a document.")
    return Fact(subject_of(text), text, datetime.now().astimezone(), store, is_instruction(text))


def _histories(known: _Known, scope: Scope) -> list[History]:
    by_subject: dict[frozenset[str], History] = defaultdict(list)
    for fact in known.facts:
        if fact.store not in scope.hidden_stores:
            by_subject[known.keys[fact.id]].append(fact)
    return list(by_subject.values())


def _texts(fact: Fact) -> list[str]:
    return [str(fact), *topics_of(fact)]


def _closest(data: bytes, vector: Vectors) -> float:
    vectors = np.frombuffer(data, "<f4")
    return 0.0 if vectors.size % vector.size else float((vectors.reshape(-1, vector.size) @ vector).max())
