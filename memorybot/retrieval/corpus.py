"""A record's passages together with their embedder and indexes, kept in step and searched as one."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from memorybot.errors import IndexDownError
from memorybot.events import Events, Notice, Progress, Steps, T
from memorybot.models.protocols import CrossLingualEmbedder
from memorybot.models.providers import Models
from memorybot.retrieval.cross_lingual import TokenMatch, keyword_coverage
from memorybot.retrieval.embedding import Embedding
from memorybot.retrieval.follow_up import LEANS, OwnMatches
from memorybot.retrieval.phrase import Phrase
from memorybot.retrieval.query import Query
from memorybot.retrieval.search import Search
from memorybot.storage.backends import Backends
from memorybot.storage.protocols import Index, Keywords, Position, Scope, Vectors
from memorybot.storage.sql.change_log import SqlChangeLog
from memorybot.storage.sql.database import Database
from memorybot.storage.sql.passages import PassageRecord, StoredPassage

_COMPARED_ONE_BY_ONE = 1_500  # passages; for more, a filtered search of the vector index is faster
_OWN_POOL = 15  # enough to tell how well a message does alone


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

    def is_used(self) -> bool:
        """Whether it has ever held a passage. Until then, a search needs no index and no embedder."""
        self._is_used = self._is_used or self._text_feed.head().number > 0
        return self._is_used

    def catch_up(self) -> Events:
        for index, feed in ((self._keywords, self._text_feed), (self._vectors, self._vector_feed)):
            try:
                yield from self._catch_up(index, feed) if index else ()
            except IndexDownError as error:
                yield _going_on_without(error)

    def refresh(self) -> None:
        """Catch up now if this process has searched, so that its next search need not."""
        if self._is_used:
            list(self.catch_up())

    def embed_new(self, query: Query) -> Events:
        """Get ready for a search, which writes nothing itself, by embedding the newest passages."""
        if not query.is_wordless:
            yield from self.embedding.embed_new(query, even_if_blind=self._keywords is None)

    def search(self, query: Query, scope: Scope, pool: int, excluded: Collection[int] = ()) -> Steps[Search]:
        """Each index's best `pool` passages, without those of the `excluded` parents.

        The pool is also the yardstick for the scores of the best, so it should be several times what is wanted.
        In a conversation, a smaller search for the message alone first says what the earlier turns weigh.
        """
        if query.is_wordless or not (query.earlier or query.is_terse):
            return (yield from self._search(query, scope, pool, excluded))
        alone = query.with_context(0)
        search = yield from self._search(alone, scope, min(pool, _OWN_POOL) if query.earlier else pool, excluded)
        own = OwnMatches(alone, search, self.keyword_scores)
        if query.earlier:
            query = query.with_context(own.context_weight)
            vector = search.vector
            if vector is not None:
                vector = yield from self.embedding.query_vector(query, even_if_blind=True)
            keywords = query.keywords if search.has_keywords else {}
            found = self.candidates(keywords, vector, scope, pool) if self._is_used else ()
            scorer = partial(self.keyword_scores, keywords)
            # Only the message's own tokens are matched, and those of a follow-up say little.
            search = search.rescored(query, vector, scorer, found, matches_tokens=own.leaning < LEANS)
        search.review, search.leaning = own.review, own.leaning
        return search

    def _search(self, query: Query, scope: Scope, pool: int, excluded: Collection[int]) -> Steps[Search]:
        keywords, scores, nearest, vector = self._keywords, None, None, None
        if self.is_used() and keywords:
            scores = yield from self._ask(
                keywords, self._text_feed, partial(keywords.best, query.keywords, scope, pool)
            )
        if self._is_used and not query.is_wordless:
            vector = yield from self.embedding.query_vector(query, even_if_blind=scores is None)
        if vector is not None and _is_few(scope):
            nearest = self._nearest(vector, scope, pool)
        elif vector is not None:
            nearest = yield from self._ask(
                self._vectors, self._vector_feed, partial(self._nearest, vector, scope, pool)
            )
        scorer = None if scores is None else partial(self.keyword_scores, query.keywords)
        tokens = None if vector is None else self._token_match(query, scores or {})
        search = Search(self.record, query, vector, scorer, excluded, scope.among, tokens)
        search.include(nearest or (), scores)
        return search

    def holding(self, phrase: Phrase, scope: Scope) -> Steps[list[StoredPassage]]:
        """Every passage that holds a phrase. The keyword index says which may, and without it all are read."""
        candidates = None
        if self._keywords and phrase.terms:
            find = partial(self._keywords.holding, phrase.terms, scope)
            candidates = yield from self._ask(self._keywords, self._text_feed, find)
        if candidates is None:
            yield Progress("Searching")
        return self.record.matching(phrase.is_in, scope if candidates is None else replace(scope, among=candidates))

    # These three refine a search that was just made, and so neither catch up nor report a server that is down.

    def keyword_scores(self, keywords: Keywords, ids: Collection[int]) -> dict[int, float]:
        with self._index_lock, suppress(IndexDownError):
            return self._keywords.scores(keywords, ids) if self._keywords else {}
        return {}

    def count_holding(self, groups: Sequence[Collection[str]], scope: Scope) -> list[int] | None:
        """For each group of terms, how many passages hold them all. None without a keyword index."""
        with self._index_lock, suppress(IndexDownError):
            return self._keywords.count_holding(groups, scope) if self._keywords else None
        return None

    def candidates(self, keywords: Keywords, vector: Vectors | None, scope: Scope, pool: int) -> set[int]:
        """The ids of each index's best `pool` passages."""
        found: set[int] = set()
        with self._index_lock, suppress(IndexDownError):
            found.update(self._keywords.best(keywords, scope, pool) if self._keywords else ())
            found.update(() if vector is None else self._nearest(vector, scope, pool))
        return found

    def _token_match(self, query: Query, keyword_scores: Mapping[int, float]) -> TokenMatch | None:
        """What stands in for the keywords across languages, if the embedder can do that."""
        if not isinstance(embedder := self.embedding.embedder(), CrossLingualEmbedder):
            return None
        return TokenMatch(embedder, query.text, keyword_coverage(query.keywords, keyword_scores, self.count_holding))

    def _nearest(self, vector: Vectors, scope: Scope, limit: int) -> list[int]:
        if not _is_few(scope):
            return self._vectors.nearest(vector, scope, limit)
        stored = self.record.vectors(scope.among or ())
        ids, vectors = list(stored), np.frombuffer(b"".join(stored.values()), "<f4").reshape(-1, len(vector))
        return [ids[row] for row in np.argsort(-(vectors @ vector))[:limit]]

    def text_version(self) -> Position:
        """A value that changes whenever a passage comes or goes."""
        return self._text_feed.head()

    def _ask(self, index: Index, feed: SqlChangeLog, question: Callable[[], T]) -> Steps[T | None]:
        """Query an index once it has caught up. None, and a notice, if its server is down."""
        try:
            yield from self._catch_up(index, feed)
            with suppress(IndexDownError), self._index_lock:  # another process may just have replaced it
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


def _is_few(scope: Scope) -> bool:
    return scope.among is not None and len(scope.among) <= _COMPARED_ONE_BY_ONE


def _going_on_without(error: IndexDownError) -> Notice:
    return Notice(f"{error.message} Searches go on without it, and it catches up when it is back.", error)
