"""A record's passages together with their embedder and indexes, kept in step and searched as one."""

import threading
from collections.abc import Callable, Collection

from memorybot.events import Events, Progress, Steps
from memorybot.models.providers import Models
from memorybot.retrieval.embedding import Embedding
from memorybot.retrieval.query import Query
from memorybot.retrieval.search import Search
from memorybot.stores.database import Database
from memorybot.stores.feed import RecordFeed
from memorybot.stores.hnsw import HnswIndex
from memorybot.stores.keywords import TantivyIndex
from memorybot.stores.passages import PassageRecord
from memorybot.stores.protocols import KeywordIndex, Scope, VectorIndex


class Corpus:
    def __init__(self, database: Database, label: str, models: Callable[[], Models]) -> None:
        self.record = PassageRecord(database)
        self.embedding = Embedding(database, label, models)
        self._vectors: VectorIndex = HnswIndex(database.folder / "index")
        self._keywords: KeywordIndex = TantivyIndex(database.folder / "index")
        self._feeds = (RecordFeed(database, "text"), RecordFeed(database, "vector"))
        self._is_used = False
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

    def search(self, query: Query, scope: Scope, pool: int, excluded: Collection[int] = ()) -> Steps[Search]:
        """Each index's best `pool` passages, without those of the `excluded` parents.

        The pool is also the yardstick for the scores of the best, so it should be several times what is wanted.
        """
        self._is_used = self._is_used or self._feeds[0].head().number > 0
        is_empty = not self._is_used
        vector = None if is_empty or query.is_small_talk else (yield from self.embedding.query_vector(query))

        def score(ids: Collection[int]) -> dict[int, float]:
            with self._index_lock:
                return self._keywords.scores(query.keywords, ids)

        search = Search(self.record, vector, score, excluded)
        if not is_empty:
            yield from self.catch_up()
            with self._index_lock:
                keyword_scores = self._keywords.best(query.keywords, scope, pool)
                nearest = [] if vector is None else self._vectors.nearest(vector, scope, pool)
            search.include(nearest, keyword_scores)
        return search
