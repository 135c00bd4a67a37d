"""A record's passages together with their embedder and indexes, kept in step and searched as one."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from memorybot.events import Events, Progress, Steps
from memorybot.models.providers import Models
from memorybot.retrieval.embedding import Embedding, Query
from memorybot.retrieval.fusion import fuse
from memorybot.stores.database import Database
from memorybot.stores.feed import RecordFeed
from memorybot.stores.hnsw import HnswIndex
from memorybot.stores.keywords import TantivyIndex
from memorybot.stores.passages import PassageRecord, StoredPassage
from memorybot.stores.protocols import KeywordIndex, Scope, VectorIndex


@dataclass(frozen=True)
class Hit:
    passage: StoredPassage
    score: float


class Corpus:
    def __init__(self, database: Database, label: str, models: Callable[[], Models]) -> None:
        self.record = PassageRecord(database)
        self.embedding = Embedding(database, label, models)
        self._vectors: VectorIndex = HnswIndex(database.folder / "index")
        self._keywords: KeywordIndex = TantivyIndex(database.folder / "index")
        self._feeds = (RecordFeed(database, "text"), RecordFeed(database, "vector"))
        self._index_lock = threading.Lock()  # hnswlib cannot be searched while it is written to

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
        vector = yield from self.embedding.query_vector(query)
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
