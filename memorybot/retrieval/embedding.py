"""Gives passages and queries their vectors, with the embedder that a record was built with."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from memorybot.errors import MemorybotError, ProviderError, StoreError
from memorybot.events import Events, Notice, Progress, Steps, watched
from memorybot.models.protocols import Embedder
from memorybot.models.providers import Models, is_embedded
from memorybot.models.rejections import RejectedError, TooLongError
from memorybot.models.retry import retrying
from memorybot.models.tokens import TokenCounter
from memorybot.retrieval.query import Query
from memorybot.storage.protocols import Vectors
from memorybot.storage.sql.database import Database, in_batches
from memorybot.storage.sql.vectors import (
    OtherEmbedderError,
    VectorRecord,
    discard_upcoming,
    other_embedder,
    switch_to_upcoming,
)
from memorybot.text import count

_ATTEMPTS = 9  # two minutes of waiting, where the provider names no time
_CONFIRM_ABOVE_TOKENS = 1_000_000
_BACKLOG_BEFORE_A_SEARCH = 500  # a few seconds' work
_MOST_UNUSABLE = 16  # vectors, after which a batch with no usable one puts the embedder in doubt
_PLAIN_TEXT = "OK"  # which any working embedder takes
_CHECK_EMBEDDER = "Check EMBEDDING_MODEL and its server."


class UnusableVectorsError(ProviderError):
    """The embedder answered with zeros or with what is not a number, or refused these very texts."""

    def __init__(self, message: str, hint: str = _CHECK_EMBEDDER) -> None:
        super().__init__(message, hint)


def embed_all(
    embedder: Embedder,
    texts: Sequence[str],
    attempts: int = 1,
    *,
    is_query: bool = False,
    on_refusal: Callable[[ProviderError], None] = lambda _: None,
) -> Steps[Vectors]:
    """Embed texts in batches that the server takes. None publishes its cap, so a refused batch is halved.

    A text that is refused alone gets zeros, provided that the embedder takes another. A lone query raises.
    """
    batches, done, size, usual = [], 0, embedder.batch_size, embedder.batch_size
    zeros = None  # while texts are being refused in a row. They go singly, which spares halving a batch for each
    while batch := texts[done : done + (size if zeros is None else 1)]:
        request = partial(embedder.embed, batch, is_query=is_query)
        try:
            batches.append((yield from retrying(request, attempts, partial(embedder.admit, batch))))
        except (RejectedError, TooLongError) as error:
            if size := len(batch) // 2:
                continue
            embedder.batch_size = size = usual  # the cause was another
            if len(texts) == 1 and (is_query or texts[0] == _PLAIN_TEXT):
                raise type(error)(error.message, _CHECK_EMBEDDER) from None
            if zeros is None:
                zeros = np.zeros_like((yield from embed_all(embedder, [_PLAIN_TEXT], attempts, is_query=is_query)))
            batches.append(zeros)
            on_refusal(error)
        else:
            embedder.batch_size, zeros = size, None
        done += len(batch)
    return np.concatenate(batches)


@dataclass(frozen=True)
class EmbeddingJob:
    """The passages of a record that are waiting for one embedder."""

    record: VectorRecord
    embedder: Callable[[], Embedder]  # not called when nothing is waiting: it may be out of reach
    skips_deferred: bool = False

    def waiting(self, limit: int | None = None) -> list[int]:
        return self.record.missing(limit, self.record.deferred() if self.skips_deferred else -1)

    def defer(self) -> None:
        """Leave them until the user asks. Later passages are embedded as usual."""
        if ids := self.waiting():
            self.record.defer(ids[-1])

    def cost_to_confirm(self, counter: TokenCounter) -> int:
        """The tokens that this would send, if they are paid for and so many that the user should agree. Else 0."""
        ids = self.waiting()
        if len(ids) < _BACKLOG_BEFORE_A_SEARCH or not self.embedder().is_paid:
            return 0
        counter.load(wait=1)
        tokens = sum(counter.count(text) for batch in in_batches(ids) for text in self.record.texts(batch).values())
        return tokens if tokens > _CONFIRM_ABOVE_TOKENS else 0

    def run(self, attempts: int = _ATTEMPTS) -> Steps[int]:
        """Embed them. Each batch is saved as it comes, so an interruption costs one at most.

        Returns how many got no usable vector, and so still wait. Raises if it is the embedder that is at fault.
        """
        if not (ids := self.waiting()):
            return 0
        embedder = self.embedder()
        yield from embedder.prepare()
        done = unusable = 0
        refusals: list[ProviderError] = []

        def shortfall(outcome: str = "") -> str:
            said = f"{embedder.name} gave no usable vector for {count(unusable, 'passage')}{outcome}."
            return " ".join([said, *(one.message for one in refusals[-1:])])

        while batch := ids[done : done + embedder.batch_size]:
            if len(ids) > embedder.batch_size:
                yield Progress("Embedding", done, len(ids), "passages")
            done += len(batch)
            if not (texts := self.record.texts(batch)):
                continue
            vectors = yield from embed_all(embedder, list(texts.values()), attempts, on_refusal=refusals.append)
            is_usable = vectors.any(axis=1)
            if usable := list(compress(texts, is_usable.flat)):
                self.record.save(embedder.name, usable, vectors[is_usable])
            unusable += len(texts) - len(usable)
            is_in_doubt = unusable == len(ids) or (not usable and unusable >= _MOST_UNUSABLE)
            if is_in_doubt and not (yield from self._works(embedder, attempts)):
                raise UnusableVectorsError(shortfall())
        if unusable:
            yield Notice(shortfall(", left to keywords"))
        return unusable

    def _works(self, embedder: Embedder, attempts: int) -> Steps[bool]:
        """Whether it has embedded other passages of this record, and still gives a usable vector."""
        if not self.record.dimensions():
            return False
        return bool((yield from embed_all(embedder, [_PLAIN_TEXT], attempts)).any())


class Embedding:
    """One record's embedder, with the passages that wait for it."""

    def __init__(self, database: Database, label: str, models: Callable[[], Models]) -> None:
        self.record = VectorRecord(database)
        self.label = label
        self.backlog = EmbeddingJob(self.record, self.embedder)
        self.recent = EmbeddingJob(self.record, self.embedder, skips_deferred=True)
        self._database = database
        self._models = models
        self._said: set[str] = set()

    def embedder(self) -> Embedder:
        models = self._models()
        return models.embedder(self.record.embedder() or models.preferred_embedder)

    def uses(self, embedder: Embedder) -> Steps[bool]:
        """Whether the vectors, if there are any, are like those that this embedder gives now.

        A server may give another size under the same name, so it is asked.
        """
        if (name := self.record.embedder()) != embedder.name:
            return not name
        vectors = yield from embed_all(embedder, [_PLAIN_TEXT], _ATTEMPTS)
        return bool(vectors.shape[1] == self.record.dimensions())

    def plan_change(self, embedder: Embedder) -> EmbeddingJob:
        """What a change of embedder still has to do."""
        with self._one_change_at_a_time():
            return self._upcoming(embedder)

    def change(self, embedder: Embedder) -> Events:
        """Begin, or go on with, a change of embedder. Searches use the old vectors until it ends."""
        with self._one_change_at_a_time():
            job = self._upcoming(embedder)
            try:
                yield from job.run()
            except OtherEmbedderError:  # the server has changed its model since an earlier run began
                discard_upcoming(self._database)
                yield from job.run()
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
        key = name, query.text
        try:
            if not (query.is_sent or is_embedded(name)):
                raise ProviderError(f"{name} gets no text before Enter.", "Send the message.")
            embedder = models.embedder(name)
            if not (even_if_blind or embedder.can_read(query.text)):
                return None  # its noise would only bury what the keywords find
            if key not in query.vectors:
                yield from embedder.prepare()
                texts = query.to_embed(name, embedder.can_read)
                vectors = yield from embed_all(embedder, list(texts.values()), is_query=True)
                query.vectors.update(zip(texts, vectors, strict=True))
            if isinstance(vector := query.vectors[key], MemorybotError):
                raise vector
            if not vector.any():
                raise UnusableVectorsError(f"{name} gave no usable vector for the question.")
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
        if not self.record.missing(1) or not (yield from self.can_embed(query, even_if_blind=even_if_blind)):
            return
        if len(self.recent.waiting(_BACKLOG_BEFORE_A_SEARCH)) == _BACKLOG_BEFORE_A_SEARCH:
            yield from self._say_some_wait()
            return
        yield from self.mention_deferred()
        try:
            if (yield from self.recent.run(attempts=1)):
                self.recent.defer()
        except MemorybotError as error:
            if isinstance(error, UnusableVectorsError):  # the query got one, so it is due to these texts
                self.recent.defer()
            yield Notice(f"The newest passages are found by keywords alone. {error}", error)

    def embed_unasked(self, counter: TokenCounter) -> Events:
        """Embed what is waiting. What the user would have to agree to is deferred."""
        if self.recent.cost_to_confirm(counter) or (yield from self.recent.run()):
            self.recent.defer()

    def mention_deferred(self) -> Events:
        if any(id <= self.record.deferred() for id in self.record.missing(1)):
            yield from self._say_some_wait()

    def _say_some_wait(self) -> Events:
        return self._say_once(
            f"{self.label} has passages that only keywords find yet. /sync sends them to the embedder."
        )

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
            yield Notice(text)
            self._said.add(text)  # only now: a search ahead ends at a notice, without showing it
