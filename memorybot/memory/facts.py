"""What is known about a user: each subject's values over time, and which of them bear on a message."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from memorybot.errors import MemorybotError, UsageError
from memorybot.events import Events, Notice, Steps, watched
from memorybot.memory.fact_histories import History, histories_of, key_for, repeated_by
from memorybot.memory.fact_syntax import is_instruction, subject_and_value
from memorybot.retrieval.embedding import Embedding, embed_all
from memorybot.retrieval.fusion import LEAST_SIMILARITY
from memorybot.retrieval.query import Query
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Scope, Vectors
from memorybot.storage.sql.database import in_batches
from memorybot.storage.sql.facts import FactRecord
from memorybot.text import one_line, storable
from memorybot.types import Fact

MAX_FACT_CHARACTERS = 500
# A preference and a request that it bears on share little ("no gluten", "a good bakery"), and a fact is short. So
# the best few are sent on a faint likeness, and more only on a clear one.
_CLEAR = 0.4
_LEAST_BY_RANK = (0.08, *[0.12] * 5, *[_CLEAR] * 6)
_KEYWORD_WEIGHT = 0.1  # of a keyword that only one fact has
# A guess that only adds: no one fact is close to such a question.
_ASKS_FOR_ALL = re.compile(r"\babout (me|myself)\b|\bwho (am I|I am)\b", re.IGNORECASE)


@dataclass
class _Known:
    """One state of a user's facts, ready for a turn."""

    facts: list[Fact]
    keywords: dict[int, frozenset[str]]
    vectors: dict[str, dict[int, bytes]]  # by embedder


class Facts:
    """Every user's facts, cached until one of that user's changes."""

    def __init__(self, record: FactRecord, embedding: Embedding) -> None:
        self.record = record
        self._embedding = embedding
        self._cached = lru_cache(64)(self._load)

    def histories(self, scope: Scope) -> list[History]:
        return _histories(self._known(scope.user), scope)

    def new_among(self, scope: Scope, told: Iterable[Fact]) -> list[Fact]:
        """The facts among `told` that do not just repeat what was known when they were said."""
        known, new = [fact for history in self.histories(scope) for fact in history], list[Fact]()
        for fact in sorted(told, key=lambda fact: fact.order):
            if not repeated_by(fact, histories_of([*known, *new])):
                new.append(fact)
        return new

    def embed_new(self, query: Query, scope: Scope) -> Events:
        """Embed the facts that have no vector yet, if this query would use them. Keywords find them otherwise."""
        known = self._known(scope.user)
        if query.is_wordless or all(fact.standing for fact in known.facts):
            return
        with suppress(MemorybotError):
            vectors = self._vectors(scope.user, known)
            if (vector := (yield from self._query_vector(query))) is None:
                return
            # The size tells a vector from before the server changed its model.
            new = [fact for fact in known.facts if len(vectors.get(fact.id, b"")) != vector.nbytes * len(_texts(fact))]
            for batch in in_batches(new, 16):
                vectors |= yield from self._embed(batch)

    def forget_vectors(self) -> None:
        """Have every user's facts embedded again when they are next needed."""
        self.record.clear_vectors()
        self._cached.cache_clear()

    def relevant(self, query: Query, scope: Scope) -> Steps[list[Fact]]:
        """The standing instructions, and then the current facts that bear on the query, the closest first."""
        known = self._known(scope.user)
        current = [history[-1] for history in _histories(known, scope)]
        standing, others = ([fact for fact in current if fact.standing == wanted] for wanted in (True, False))
        if not others or query.is_wordless:
            return standing
        if _ASKS_FOR_ALL.search(query.message):
            return standing + sorted(others, key=lambda fact: fact.order, reverse=True)
        similarities = yield from self._similarities(query, scope.user, known)
        scores = _scores(others, similarities, known.keywords, set(terms(query.text)))
        ranked = sorted(others, key=lambda fact: (scores[fact.id], fact.order), reverse=True)
        floor = LEAST_SIMILARITY * query.is_terse  # a word or two, such as "thanks", is faintly like any short text
        pairs = zip(ranked, _LEAST_BY_RANK, strict=False)
        return standing + [fact for fact, least in pairs if scores[fact.id] >= max(least, floor)]

    def _known(self, user: str) -> _Known:
        return self._cached(user, self.record.state(user))

    def _load(self, user: str, _state: frozenset[object]) -> _Known:
        facts = self.record.all(user)
        keywords = {fact.id: frozenset(terms(" ".join(_texts(fact)))) for fact in facts}
        return _Known(facts, keywords, {})

    def _similarities(self, query: Query, user: str, known: _Known) -> Steps[dict[int, float]]:
        """Each fact's cosine with the query: that of its own text or of its topics. Empty without vectors."""
        if (vector := (yield from self._query_vector(query))) is None:
            return {}
        return {id: _closest(data, vector) for id, data in self._vectors(user, known).items()}

    def _query_vector(self, query: Query) -> Steps[Vectors | None]:
        # The search of the memory, which uses the same vector, reports a failure.
        return watched(
            self._embedding.query_vector(query), lambda event: not isinstance(event, Notice) or not event.cause
        )

    def _vectors(self, user: str, known: _Known) -> dict[int, bytes]:
        name = self._embedding.embedder().name
        if name not in known.vectors:
            known.vectors[name] = self.record.vectors(user, name)
        return known.vectors[name]

    def _embed(self, facts: Sequence[Fact]) -> Steps[dict[int, bytes]]:
        embedder = self._embedding.embedder()
        texts = list({text: None for fact in facts for text in _texts(fact)})
        embedded = dict(zip(texts, (yield from embed_all(embedder, texts, is_query=True)), strict=True))
        rows = {fact.id: np.array([embedded[text] for text in _texts(fact)], "<f4") for fact in facts}
        if vectors := {id: own.tobytes() for id, own in rows.items() if own.any(axis=1).all()}:
            self.record.save_vectors(embedder.name, vectors)
        return vectors


def told_fact(text: str, store: str, known: Sequence[Fact]) -> Fact:
    """A fact in the user's own wording, which stays whole as its value. Upkeep judges it later."""
    text = re.sub(r"^that ", "", one_line(storable(text)), flags=re.IGNORECASE)
    if not text:
        raise UsageError("There is nothing to remember in that.", "Write the fact after the command.")
    if len(text) > MAX_FACT_CHARACTERS:
        raise UsageError(f"A fact can have {MAX_FACT_CHARACTERS} characters.", "Add a longer text as a document.")
    subject, now = subject_and_value(text)[0], datetime.now().astimezone()
    return Fact(subject, text, now, store, is_instruction(text), key=key_for(subject, known), is_pending=True)


def said_by(fact: Fact) -> str:
    """How a fact came, for a model: another assistant's note is not the user's own word."""
    return f"noted by {fact.origin}, not said by the user," if fact.origin else "said"


def _histories(known: _Known, scope: Scope) -> list[History]:
    return histories_of(fact for fact in known.facts if fact.store not in scope.hidden_stores)


def _scores(
    facts: Sequence[Fact], similarities: dict[int, float], keywords: dict[int, frozenset[str]], asked: set[str]
) -> dict[int, float]:
    """Each fact's similarity, plus a little for its rarest keyword. Without a vector, any keyword is enough."""
    shared = {fact.id: keywords[fact.id] & asked for fact in facts}
    holders = Counter(word for words in shared.values() for word in words)
    return {
        id: similarities.get(id, _CLEAR * bool(words)) + max((_KEYWORD_WEIGHT / holders[w] for w in words), default=0)
        for id, words in shared.items()
    }


def _texts(fact: Fact) -> list[str]:
    return [str(fact), *filter(None, [fact.topics])]


def _closest(data: bytes, vector: Vectors) -> float:
    vectors = np.frombuffer(data, "<f4")
    return 0.0 if vectors.size % vector.size else float((vectors.reshape(-1, vector.size) @ vector).max())
