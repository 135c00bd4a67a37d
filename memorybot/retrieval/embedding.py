"""Gives passages and queries their vectors, with the embedder that a record was built with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from memorybot.errors import MemorybotError, StoreError
from memorybot.events import Events, Notice, Progress, Steps, watched
from memorybot.models.protocols import Embedder
from memorybot.models.providers import Models
from memorybot.models.retry import retrying
from memorybot.models.tokens import TokenCounter
from memorybot.retrieval.query import Query
from memorybot.storage.protocols import Vectors
from memorybot.storage.sql.database import Database, in_batches
from memorybot.storage.sql.vectors import VectorRecord, discard_upcoming, other_embedder, switch_to_upcoming

_ATTEMPTS = 9  # two minutes of waiting, where the provider names no time
_CONFIRM_ABOVE_TOKENS = 1_000_000
_BACKLOG_BEFORE_A_SEARCH = 500  # a few seconds' work


@dataclass(frozen=True)
class EmbeddingJob:
    """The passages of a record that are waiting for one embedder."""

    record: VectorRecord
    embedder: Callable[[], Embedder]  # not called when nothing is waiting: it may be out of reach

    def cost_to_confirm(self, counter: TokenCounter) -> int:
        """The tokens that this would send, if they are paid for and so many that the user should agree. Else 0."""
        ids = self.record.missing()
        if len(ids) < _BACKLOG_BEFORE_A_SEARCH or not self.embedder().is_paid:
            return 0
        counter.load(wait=1)
        tokens = sum(counter.count(text) for batch in in_batches(ids) for text in self.record.texts(batch).values())
        return tokens if tokens > _CONFIRM_ABOVE_TOKENS else 0

    def run(self, attempts: int = _ATTEMPTS) -> Events:
        """Embed them. Each batch is saved as it comes, so an interruption costs one at most."""
        if not (ids := self.record.missing()):
            return
        embedder = self.embedder()
        yield from embedder.prepare()
        for number, batch in enumerate(in_batches(ids, embedder.batch_size)):
            if len(ids) > embedder.batch_size:
                yield Progress("Embedding", number * embedder.batch_size, len(ids), "passages")
            if texts := self.record.texts(batch):
                inputs = list(texts.values())
                vectors = yield from retrying(
                    partial(embedder.embed, inputs), attempts, partial(embedder.admit, inputs)
                )
                self.record.save(embedder.name, list(texts), vectors)


class Embedding:
    """One record's embedder, with the passages that wait for it."""

    def __init__(self, database: Database, label: str, models: Callable[[], Models]) -> None:
        self.record = VectorRecord(database)
        self.label = label
        self.backlog = EmbeddingJob(self.record, self.embedder)
        self._database = database
        self._models = models
        self._said: set[str] = set()

    def embedder(self) -> Embedder:
        models = self._models()
        return models.embedder(self.record.embedder() or models.preferred_embedder)

    def plan_change(self, embedder: Embedder) -> EmbeddingJob:
        """What a change of embedder still has to do."""
        with self._one_change_at_a_time():
            return self._upcoming(embedder)

    def change(self, embedder: Embedder) -> Events:
        """Begin, or go on with, a change of embedder. Searches use the old vectors until it ends."""
        with self._one_change_at_a_time():
            yield from self._upcoming(embedder).run()
            switch_to_upcoming(self._database)

    def query_vector(self, query: Query, *, even_if_blind: bool = False) -> Steps[Vectors | None]:
        """The query's vector, or None and a notice: keywords alone are better than no answer.

        A query in a script that the embedder cannot read gets one only with `even_if_blind`.
        """
        models = self._models()
        name, preferred = self.record.embedder() or models.preferred_embedder, models.preferred_embedder
        if models.settings.embedding_model and name != preferred:
            yield from self._say_once(
                f"{self.label} was built with the embedder {name} and keeps it. Run /reindex to switch to {preferred}."
            )
        try:
            if (key := (name, query.text)) not in query.vectors:
                embedder = models.embedder(name)
                if not (even_if_blind or embedder.can_read(query.text)):
                    return None  # its noise would only bury what the keywords find
                yield from embedder.prepare()
                texts = query.to_embed(name, embedder.can_read)
                yield from embedder.admit(inputs := list(texts.values()))
                query.vectors.update(zip(texts, embedder.embed(inputs, is_query=True), strict=True))
            if isinstance(vector := query.vectors[key], MemorybotError):
                raise vector
            if (dimensions := self.record.dimensions()) not in (0, len(vector)):
                raise other_embedder(name, dimensions, name, len(vector))
        except MemorybotError as error:
            query.vectors.setdefault(key, error)
            yield Notice(f"Searching by keywords alone. {error}", error)
            return None
        return query.blended(name, vector)

    def can_embed(self, query: Query, *, even_if_blind: bool = False) -> Steps[bool]:
        """Whether the query gets a vector. This is a brief try of the embedder, whose failure the search reports."""
        attempt = self.query_vector(query, even_if_blind=even_if_blind)
        return (yield from watched(attempt, lambda event: not (isinstance(event, Notice) and event.cause))) is not None

    def embed_new(self, query: Query, *, even_if_blind: bool = False) -> Events:
        """Embed the few passages that a search for this query would otherwise find by keywords alone."""
        waiting = len(self.record.missing(_BACKLOG_BEFORE_A_SEARCH))
        if not waiting or not (yield from self.can_embed(query, even_if_blind=even_if_blind)):
            return
        if waiting == _BACKLOG_BEFORE_A_SEARCH:
            yield from self._say_once(f"{self.label} has passages that only keywords find yet. /sync embeds them.")
            return
        try:
            yield from self.backlog.run(attempts=1)
        except MemorybotError as error:
            yield Notice(f"The newest passages are found by keywords alone. {error}", error)

    def _upcoming(self, embedder: Embedder) -> EmbeddingJob:
        upcoming = VectorRecord(self._database, upcoming=True)
        if upcoming.embedder() not in ("", embedder.name):
            discard_upcoming(self._database)
        return EmbeddingJob(upcoming, lambda: embedder)

    @contextmanager
    def _one_change_at_a_time(self) -> Iterator[None]:
        if (lock := self._database.lock("reindex")) is None:
            raise StoreError(f"{self.label} is being reindexed by another memorybot.", "Wait until that has finished.")
        try:
            yield
        finally:
            lock.release()

    def _say_once(self, text: str) -> Events:
        if text not in self._said:
            self._said.add(text)
            yield Notice(text)
