"""A record's passages together with their embedder and indexes, kept in step and searched as one."""

import threading
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

import numpy as np

from memorybot.errors import IndexDownError
from memorybot.events import Events, Notice, Progress, Steps, T
from memorybot.models.providers import Models
from memorybot.retrieval.embedding import Embedding
from memorybot.retrieval.phrase import Phrase
from memorybot.retrieval.query import Query
from memorybot.retrieval.search import Search
from memorybot.storage.backends import Backends
from memorybot.storage.protocols import Index, KeywordIndex, Scope, Vectors
from memorybot.storage.sql.change_log import SqlChangeLog
from memorybot.storage.sql.database import Database
from memorybot.storage.sql.passages import PassageRecord, StoredPassage


class Corpus:
    """The searchable side of a record. Its indexes are caches, which fill from the record as they are used."""

    def __init__(self, database: Database, backends: Backends, label: str, models: Callable[[], Models]) -> None:
        self.record = PassageRecord(database)
        self.embedding = Embedding(database, label, models)
        self._vectors = backends.vector_index(database)
        self._keywords = backends.keyword_index(database) if backends.settings.uses_keywords else None
        self._text_feed, self._vector_feed = SqlChangeLog(database, "text"), SqlChangeLog(database, "vector")
        self._is_used = False
        self._index_lock = threading.Lock()  # hnswlib cannot be searched while it is written to

    def catch_up(self) -> Events:
        for index, feed in ((self._keywords, self._text_feed), (self._vectors, self._vector_feed)):
            try:
                yield from self._catch_up(index, feed) if index else ()
            except IndexDownError as error:
                yield _going_on_without(error)

    def embed_new(self, query: Query) -> Events:
        """Get ready for a search, which writes nothing itself, by embedding the newest passages."""
        if not query.is_small_talk:
            yield from self.embedding.embed_new(query, even_if_blind=self._keywords is None)

    def search(self, query: Query, scope: Scope, pool: int, excluded: Collection[int] = ()) -> Steps[Search]:
        """Each index's best `pool` passages, without those of the `excluded` parents.

        The pool is also the yardstick for the scores of the best, so it should be several times what is wanted.
        """
        self._is_used = self._is_used or self._text_feed.head().number > 0
        keywords, scores, nearest, vector = self._keywords, None, None, None
        if self._is_used and keywords:
            scores = yield from self._ask(keywords, self._text_feed, partial(_best, keywords, query, scope, pool))
            keywords = None if scores is None else keywords
        if self._is_used and not query.is_small_talk:
            vector = yield from self.embedding.query_vector(query, even_if_blind=keywords is None)
        if vector is not None and scope.among is not None:
            nearest = self._nearest_among(vector, scope.among, pool)
        elif vector is not None:
            find = partial(self._vectors.nearest, vector, scope, pool)
            nearest = yield from self._ask(self._vectors, self._vector_feed, find)

        def score(ids: Collection[int]) -> dict[int, float]:
            with self._index_lock, suppress(IndexDownError):  # just now it answered, and the next search will say
                return keywords.scores(query.keywords, ids) if keywords else {}
            return {}

        search = Search(self.record, vector, score, excluded, scope.among)
        search.include(nearest or (), scores)
        return search

    def holding(self, phrase: Phrase, scope: Scope) -> Steps[list[StoredPassage]]:
        """Every passage that holds a phrase. It may give more than the scope allows, so the caller checks that."""
        yield Progress("Searching")
        return self.record.matching(phrase.is_in, None)

    def _nearest_among(self, vector: Vectors, ids: Collection[int], limit: int) -> list[int]:
        embedded = [passage for passage in self.record.fetch(ids) if passage.vector]
        similarities = [float(np.frombuffer(one.vector or b"", "<f4") @ vector) for one in embedded]
        return [embedded[row].id for row in np.argsort(similarities)[::-1][:limit]]

    def _ask(self, index: Index, feed: SqlChangeLog, question: Callable[[], T]) -> Steps[T | None]:
        """Query an index once it has caught up. None, and a notice, if its server is down."""
        try:
            yield from self._catch_up(index, feed)
            with suppress(IndexDownError), self._index_lock:  # another home's /forget may just have dropped it
                return question()
            yield from self._catch_up(index, feed)
            with self._index_lock:
                return question()
        except IndexDownError as error:
            yield _going_on_without(error)
            return None

    def _catch_up(self, index: Index, feed: SqlChangeLog) -> Events:
        with self._index_lock:
            for batches, number in enumerate(index.catch_up(feed)):
                if batches:
                    yield Progress("Indexing", number, feed.head().number)


def _best(index: KeywordIndex, query: Query, scope: Scope, limit: int) -> dict[int, float]:
    if scope.among is None:
        return index.best(query.keywords, scope, limit)
    return dict(Counter(index.scores(query.keywords, scope.among)).most_common(limit))


def _going_on_without(error: IndexDownError) -> Notice:
    return Notice(f"{error.message} Searches go on without it, and it catches up when it is back.", error)
