"""The keyword index: BM25 in tantivy.

tantivy only marks a deleted passage, and offers no way to force a merge. It does delete a segment that has become
empty. So `purge` moves the remaining passages out of each segment that has deletions.
"""

import ctypes
import json
import sys
import threading
import time
import weakref
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import tantivy
from tantivy import FieldType, Occur, Query

from memorybot.config import make_private_folder
from memorybot.errors import IndexDownError, StoreError
from memorybot.storage.files import FileChangeError, attempt_all, change_files, delete_folder
from memorybot.storage.id_set import ranges_and_rest
from memorybot.storage.indexes import terms
from memorybot.storage.indexes.locks import POLL_SECONDS, index_lock
from memorybot.storage.indexes.tantivy_files import IndexFiles
from memorybot.storage.protocols import ChangeLog, Keywords, Position, Scope

_WRITER_HEAP = 15_000_000  # the least that tantivy takes
_MAX_QUERY_TERMS = 64
_FEW_IDS = 200  # are quicker to ask for one by one than as a set, which tantivy first compiles
_MOVED_PER_STEP = 10_000  # passages. Others can use the index between two steps of a purge

Clauses = list[tuple[Occur, Query]]


def _build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("user", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("store", tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field("copy", stored=True)  # of the three above, for moving a passage without reading it anew
    return builder.build()


_SCHEMA = _build_schema()

# Every index object of this process. Windows deletes no file while any one of them maps it.
_instances: "weakref.WeakSet[TantivyIndex]" = weakref.WeakSet()
_instances_lock = threading.Lock()


class TantivyIndex:
    """A keyword index in a folder. It maps its files from a catch-up until it is closed."""

    kind = "keywords"

    def __init__(self, index_folder: Path) -> None:
        self.index_folder = index_folder
        self._folder = index_folder / "keywords"
        self._searcher: tantivy.Searcher | None = None
        self._position: Position | None = None
        self._files = IndexFiles(self._folder)
        self._was_closed = False
        self.was_rebuilt = False
        with _instances_lock:
            _instances.add(self)

    def catch_up(self, log: ChangeLog) -> Iterator[int]:
        head, self._was_closed = log.head(), False
        if head.number == 0 or (self._searcher and self._position == head and self._files.are_as_verified()):
            return
        with index_lock(self.index_folder, self.kind):  # tantivy allows one writer
            index = self._open()
            try:
                if index is None or not log.has_position(self._position):
                    del index  # it maps the files that are about to be deleted
                    index, self.was_rebuilt = self._create(), True
                yield from self._write(index, log)
            except ValueError as error:
                raise StoreError(f"Cannot write {self._folder}: {error}.", "Check the free disk space.") from error
            except FileChangeError as error:
                raise IndexDownError(error.message, error.hint) from error

    def best(self, query: Keywords, scope: Scope, limit: int) -> dict[int, float]:
        return self._search(query, _filters(scope), limit)

    def scores(self, query: Keywords, ids: Collection[int]) -> dict[int, float]:
        return self.best(query, Scope(among=ids), len(ids))

    def holding(self, terms: Collection[str], scope: Scope) -> list[int]:
        searcher, query = self._open_searcher(), _holding_all(terms, _filters(scope))
        if searcher is None or not (count := _count(searcher, query)):
            return []
        return [int(id) for id, _ in searcher.search(query, count, count=False, order_by_field="id").hits]

    def count_holding(self, groups: Sequence[Collection[str]], scope: Scope) -> list[int]:
        searcher, filters = self._open_searcher(), _filters(scope)
        if searcher is None:
            return [0] * len(groups)
        return [
            _count(searcher, _holding_all(group, filters)) if group or filters else self.count() for group in groups
        ]

    def count(self) -> int:
        searcher = self._searcher
        return searcher.num_docs if searcher else 0

    def erase(self) -> None:
        with index_lock(self.index_folder, self.kind):
            self._delete()

    def purge(self, log: ChangeLog) -> None:
        moved: Counter[str] = Counter()  # by segment, how far it has been emptied
        while True:
            with index_lock(self.index_folder, self.kind):
                try:
                    if not self._purge_some(log, moved):
                        self._delete_leftovers()
                        return
                except (OSError, ValueError):  # damaged, or no room to write: deleting it all needs neither
                    self._delete()
                    return
            time.sleep(POLL_SECONDS)  # so that whoever waits for the lock gets it

    def close(self) -> None:
        """Unmap the files. The next catch-up opens them again. Any thread may call it, at any time."""
        self._was_closed |= self._searcher is not None
        self._searcher = self._position = None

    def _open_searcher(self) -> tantivy.Searcher | None:
        searcher = self._searcher
        if searcher is None and self._was_closed:
            raise IndexDownError(f"The index in {self._folder} was replaced during a search.", "Search again.")
        return searcher

    def _search(self, query: Keywords, filters: Clauses, limit: int) -> dict[int, float]:
        searcher = self._open_searcher()
        if searcher is None or not (limit and searcher.num_docs):
            return {}
        # Of a pasted page, the rarest words say most, and the rest only cost time.
        frequency = {term: searcher.doc_freq("terms", term) for term in query}
        rarest = sorted(filter(frequency.__getitem__, frequency), key=frequency.__getitem__)[:_MAX_QUERY_TERMS]
        if not rarest:
            return {}
        wanted = Query.boolean_query([(Occur.Should, _weighted_term(term, query[term])) for term in rarest])
        filtered = Query.boolean_query([(Occur.Must, wanted), *filters]) if filters else wanted
        hits = searcher.search(filtered, min(limit, searcher.num_docs), count=False).hits
        ids = searcher.fast_field_values("id", [address for _, address in hits])
        return {id: score for id, (score, _) in zip(ids, hits, strict=True) if isinstance(id, int)}

    def _open(self) -> tantivy.Index | None:
        """Open the index as it is on disk now. None if it is missing or damaged."""
        try:
            position = self._files.verify()
            index = tantivy.Index.open(str(self._folder))
            index.config_reader("manual")
            self._load_searcher(index, position)
        except (OSError, ValueError):
            return None
        return index

    def _load_searcher(self, index: tantivy.Index, position: Position) -> None:
        index.reload()
        self._searcher, self._position = index.searcher(), position

    def _delete(self) -> None:
        close_indexes_in(self.index_folder)
        self._files = IndexFiles(self._folder)
        delete_folder(self._folder)

    def _create(self) -> tantivy.Index:
        self._delete()
        index = tantivy.Index(_SCHEMA, str(make_private_folder(self._folder)))
        index.config_reader("manual")
        return index

    def _write(self, index: tantivy.Index, log: ChangeLog) -> Iterator[int]:
        # Another thread may have closed the searcher. The changes are then replayed, which is harmless.
        if (position := self._position) == log.head():
            return
        with _writer(index) as writer:
            highest = _highest_id(index.searcher())
            for batch in log.since(position):
                # The writer keeps every deletion in memory until it commits, so ids that it cannot have are spared.
                for id in batch.ids:
                    if id <= highest:
                        writer.delete_documents_by_term("id", id)
                highest = max(highest, *batch.ids)
                for entry in batch.entries:
                    words = " ".join(terms.terms(entry.text))
                    writer.add_document(_document(entry.id, words, entry.user, entry.store))
                position = batch.position
                yield position.number
            self._files.begin_commit()
            writer.commit()
        if position:
            self._end_commit(index, position)

    def _end_commit(self, index: tantivy.Index, position: Position) -> None:
        self._files.end_commit(position)
        self._load_searcher(index, self._files.verify())

    def _purge_some(self, log: ChangeLog, moved: Counter[str]) -> bool:
        """Catch up, and move some passages out of the segments that have deletions. False once there are none."""
        if (index := self._open()) is None or not log.has_position(self._files.verify()):
            raise ValueError("it is not this record's index")
        list(self._write(index, log))
        position, searcher = self._files.verify(), index.searcher()
        places: list[tantivy.DocAddress] = []
        for number, segment in enumerate(self._files.segments()):
            if segment.has_deletions and len(places) < _MOVED_PER_STEP:
                rows = range(moved[segment.name], segment.size)
                # A small rest goes at once. Left for later, it would make tantivy merge all the segments into one,
                # and the next purge would have to move everything.
                rows = rows[:_MOVED_PER_STEP] if len(rows) > 3 * _MOVED_PER_STEP else rows
                places += [tantivy.DocAddress(number, row) for row in rows]
                moved[segment.name] += len(rows)
        if not places:
            return False
        with _writer(index) as writer:
            for id, place in _not_deleted(searcher, places):
                if not (copy := searcher.doc(place).get_first("copy")):
                    raise ValueError("a document's passage cannot be moved")
                writer.delete_documents_by_term("id", id)
                writer.add_document(_document(id, *json.loads(copy)))
            self._files.begin_commit()
            writer.commit()
        self._end_commit(index, position)
        return True

    def _delete_leftovers(self) -> None:
        if leftovers := self._files.leftovers():
            close_indexes_in(self.index_folder)
            attempt_all(partial(change_files, "delete", path, partial(path.unlink, True)) for path in leftovers)


def close_indexes_in(index_folder: Path) -> None:
    """Close every keyword index of this process that is in that folder."""
    with _instances_lock:
        indexes = list(_instances)
    for index in indexes:
        if index.index_folder == index_folder:
            index.close()


@contextmanager
def _writer(index: tantivy.Index) -> Iterator[tantivy.IndexWriter]:
    """Lend a writer. Unlike its own `with`, this commits nothing by itself."""
    writer = index.writer(_WRITER_HEAP, num_threads=1)
    try:
        yield writer
    finally:
        writer.wait_merging_threads()  # also lets go of the writer
        _release_free_memory()


def _release_free_memory() -> None:
    """Each writer has new threads, and glibc keeps what each has freed: tens of megabytes after some turns."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _document(id: int, words: str, user: str, store: str) -> tantivy.Document:
    document = tantivy.Document()  # given the fields, it would take far longer to guess their types
    document.add_integer("id", id)
    for field, text in (("terms", words), ("user", user), ("store", store)):
        document.add_text(field, text)
    if user:  # only the memory is ever purged
        document.add_bytes("copy", json.dumps([words, user, store], ensure_ascii=False).encode())
    return document


def _not_deleted(searcher: tantivy.Searcher, places: list[tantivy.DocAddress]) -> list[tuple[int, tantivy.DocAddress]]:
    """Those places that a search still reaches, in order, each with its passage's id."""
    ids = searcher.fast_field_values("id", places)
    hits = searcher.search(Query.term_set_query(_SCHEMA, "id", ids), len(ids), count=False).hits
    found = {(hit.segment_ord, hit.doc) for _, hit in hits}
    return [(int(id), at) for id, at in zip(ids, places, strict=True) if id and (at.segment_ord, at.doc) in found]


def _highest_id(searcher: tantivy.Searcher) -> int:
    hits = searcher.search(Query.all_query(), 1, count=False, order_by_field="id").hits
    return int(hits[0][0]) if hits else 0


def _count(searcher: tantivy.Searcher, query: Query) -> int:
    return int(searcher.search(query, 1, count=True).count)  # type: ignore[attr-defined]  # its stub omits it


def _holding_all(wanted: Collection[str], filters: Clauses) -> Query:
    clauses = [(Occur.Must, _term_filter("terms", term)) for term in wanted] or [(Occur.Must, Query.all_query())]
    return Query.boolean_query([*clauses, *filters])


def _filters(scope: Scope) -> Clauses:
    clauses = [(Occur.MustNot, _term_filter("store", store)) for store in scope.hidden_stores]
    if scope.user:
        clauses.append((Occur.Must, _term_filter("user", scope.user)))
    if scope.among is not None:
        ranges, rest = ranges_and_rest(scope.among)
        parts = [Query.range_query(_SCHEMA, "id", FieldType.Integer, run.start, run[-1]) for run in ranges]
        if len(rest) > _FEW_IDS:
            parts.append(Query.term_set_query(_SCHEMA, "id", rest))
        else:
            parts += [Query.term_query(_SCHEMA, "id", id, "basic") for id in rest]
        among = Query.boolean_query([(Occur.Should, part) for part in parts])
        clauses.append((Occur.Must, Query.const_score_query(among, 0.0)))
    return clauses


def _weighted_term(term: str, weight: float) -> Query:
    query = Query.term_query(_SCHEMA, "terms", term, "freq")
    return query if weight == 1 else Query.boost_query(query, weight)


def _term_filter(field: str, value: str) -> Query:
    return Query.const_score_query(Query.term_query(_SCHEMA, field, value, "basic"), 0.0)
