"""A record's passages together with their embedder and indexes, kept in step and searched as one."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from memorybot.errors import MemorybotError, ProviderError
from memorybot.events import Events, Notice, Progress, Steps
from memorybot.models.protocols import Embedder
from memorybot.models.providers import Models
from memorybot.models.retry import retrying
from memorybot.retrieval.fusion import fuse
from memorybot.stores.database import Database, in_batches
from memorybot.stores.feed import RecordFeed
from memorybot.stores.hnsw import HnswIndex
from memorybot.stores.keywords import TantivyIndex
from memorybot.stores.passages import PassageRecord, StoredPassage, other_embedder
from memorybot.stores.protocols import KeywordIndex, Scope, VectorIndex, Vectors

_EMBEDDING_ATTEMPTS = 8
# A search first embeds the newest passages that lack a vector. A larger backlog is left to upkeep.
_EMBEDDED_BEFORE_A_SEARCH = 64


@dataclass
class Query:
    """What to search for. It keeps its vectors, so that documents and memory share one embedding call."""

    text: str
    vectors: dict[str, Vectors | None] = field(default_factory=dict)  # by embedder; None after a failure


@dataclass(frozen=True)
class Hit:
    passage: StoredPassage
    score: float


class Corpus:
    def __init__(self, database: Database, label: str, models: Callable[[], Models]) -> None:
        self.record = PassageRecord(database)
        self.label = label
        self._models = models
        self._vectors: VectorIndex = HnswIndex(database.folder / "index")
        self._keywords: KeywordIndex = TantivyIndex(database.folder / "index")
        self._feeds = (RecordFeed(database, "text"), RecordFeed(database, "vector"))
        self._index_lock = threading.Lock()  # hnswlib cannot be searched while it is written to
        self._mentioned_embedder = False

    def embedder(self) -> Embedder:
        models = self._models()
        return models.embedder(self.record.embedder() or models.preferred_embedder)

    def embed(self, ids: Sequence[int], attempts: int = _EMBEDDING_ATTEMPTS) -> Events:
        """Give these passages vectors. Each batch is saved as it comes, so an interruption costs one at most."""
        if not ids:
            return
        embedder = self.embedder()
        yield from embedder.prepare()
        done = 0
        for batch in in_batches(ids, embedder.batch_size):
            if len(ids) > embedder.batch_size:
                yield Progress("Embedding", done, len(ids), "passages")
            if texts := self.record.unembedded_texts(batch):
                vectors = yield from retrying(partial(embedder.embed, list(texts.values())), attempts)
                self.record.save_vectors(embedder.name, list(texts), vectors)
            done += len(batch)

    def catch_up(self) -> Events:
        for index, feed in zip((self._keywords, self._vectors), self._feeds, strict=True):
            with self._index_lock:
                for batches, number in enumerate(index.catch_up(feed)):
                    if batches:
                        yield Progress("Indexing", number, feed.head().number)

    def erase_indexes(self) -> None:
        with self._index_lock:
            self._keywords.erase()
            self._vectors.erase()

    def search(self, query: Query, scope: Scope, pool: int, excluded: Collection[int] = ()) -> Steps[list[Hit]]:
        """Each index's best `pool` passages, without those of the `excluded` parents, best first."""
        if self._feeds[0].head().number == 0:
            return []
        vector = yield from self._query_vector(query)
        yield from self.catch_up()
        with self._index_lock:
            keyword_scores = self._keywords.best(query.text, scope, pool)
            nearest = [] if vector is None else self._vectors.nearest(vector, scope, pool)
            keyword_scores |= self._keywords.scores(query.text, set(nearest) - keyword_scores.keys())
        found = [
            passage for passage in self.record.fetch({*nearest, *keyword_scores}) if passage.parent_id not in excluded
        ]
        similarities = {
            passage.id: float(np.frombuffer(passage.vector, "<f4") @ vector)
            for passage in found
            if passage.vector and vector is not None
        }
        scores = fuse([passage.id for passage in found], similarities, keyword_scores)
        return sorted((Hit(passage, scores[passage.id]) for passage in found), key=lambda hit: -hit.score)

    def _query_vector(self, query: Query) -> Steps[Vectors | None]:
        """The query's vector, or None and a notice: keywords alone are better than no answer."""
        models = self._models()
        name = self.record.embedder() or models.preferred_embedder
        if models.settings.embedding_model and name != models.preferred_embedder and not self._mentioned_embedder:
            self._mentioned_embedder = True
            yield Notice(
                f"{self.label} was built with the embedder {name} and keeps it. "
                f"Run /reindex to switch to {models.preferred_embedder}."
            )
        try:
            if name not in query.vectors:
                query.vectors[name] = None
                embedder = models.embedder(name)
                yield from embedder.prepare()
                query.vectors[name] = embedder.embed([query.text])[0]
            if (vector := query.vectors[name]) is None:
                return None
            if (dimensions := self.record.dimensions()) not in (0, len(vector)):
                raise other_embedder(name, dimensions, name, len(vector))
        except MemorybotError as error:
            yield Notice(f"Searching by keywords alone. {error}")
            return None
        try:
            yield from self.embed(self.record.unembedded(newest=_EMBEDDED_BEFORE_A_SEARCH), attempts=1)
        except ProviderError as error:
            yield Notice(f"The newest passages are found by keywords alone. {error}")
        return vector
