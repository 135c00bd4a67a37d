"""The keyword index: BM25 in tantivy."""

import json
import os
import threading
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import tantivy
from tantivy import FieldType, Occur, Query

from memorybot.config import make_private_folder
from memorybot.errors import IndexDownError, StoreError
from memorybot.storage.files import FileChangeError, delete_folder, file_checksum
from memorybot.storage.id_set import ranges_and_rest
from memorybot.storage.indexes import terms
from memorybot.storage.indexes.locks import index_lock
from memorybot.storage.protocols import ChangeLog, Keywords, Position, Scope

# The position is a document of its own, so that it commits together with the data. Real ids start at 1.
_POSITION_ID = 0
_WRITER_HEAP = 20_000_000
_MAX_QUERY_TERMS = 64
_FEW_IDS = 200  # are quicker to ask for one by one than as a set, which tantivy first compiles
_META = "meta.json"  # tantivy's list of segments, the one file that it rewrites
_CHECKSUMS = "checksums.json"  # ours: the CRC-32 of each of tantivy's files, by name

Clauses = list[tuple[Occur, Query]]


def _build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("user", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("store", tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field("position", stored=True)
    return builder.build()


_SCHEMA = _build_schema()

# Every index object of this process. Windows deletes no file while any one of them maps it.
_instances: "weakref.WeakSet[TantivyIndex]" = weakref.WeakSet()
_instances_lock = threading.Lock()


class _VerifiedFile(NamedTuple):
    """A file's checksum, which need not be computed again while the file is in the same state."""

    state: tuple[int, int]  # its size and time when it was read
    checksum: int


class TantivyIndex:
    """A keyword index in a folder. It maps its files from a catch-up until it is closed."""

    kind = "keywords"

    def __init__(self, index_folder: Path) -> None:
        self.index_folder = index_folder
        self._folder = index_folder / "keywords"
        self._searcher: tantivy.Searcher | None = None
        self._position: Position | None = None
        self._verified: dict[str, _VerifiedFile] = {}  # the files that the searcher maps, by name
        self._was_closed = False
        self.was_rebuilt = False
        with _instances_lock:
            _instances.add(self)

    def catch_up(self, log: ChangeLog) -> Iterator[int]:
        head, self._was_closed = log.head(), False
        if head.number == 0 or (self._searcher and self._position == head and self._files_are_as_verified()):
            return
        with index_lock(self.index_folder, self.kind):  # tantivy allows one writer
            index = self._open()
            try:
                if index is None or not log.has_position(self._position):
                    del index  # it maps the files that are about to be deleted
                    index, self.was_rebuilt = self._create(), True
                if self._position != log.head():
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
        return searcher.num_docs - 1 if searcher else 0  # one is the position

    def erase(self) -> None:
        with index_lock(self.index_folder, self.kind):
            self._delete()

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
        if searcher is None or not limit:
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
            self._verify_files()
            index = tantivy.Index.open(str(self._folder))
            index.config_reader("manual")
            self._load_searcher(index)
        except (OSError, ValueError):
            return None
        return index

    def _verify_files(self) -> None:
        """Raise a ValueError unless each file has its saved checksum. tantivy checks none, and panics on damage."""
        saved = json.loads((self._folder / _CHECKSUMS).read_bytes())
        if not isinstance(saved, dict) or saved != self._checksums(saved):
            raise ValueError("a file is damaged")

    def _save_checksums(self) -> None:
        """List the files after a commit. An older one keeps its checksum, so that no damage is saved as sound."""
        older = {name: file.checksum for name, file in self._verified.items()}
        # Names with a leading dot are tantivy's locks and bookkeeping, which a search does not read.
        names = [path.name for path in self._folder.glob("[!.]*") if path.name != _CHECKSUMS]
        checksums = {name: older.get(name, checksum) for name, checksum in self._checksums(names).items()}
        (self._folder / _CHECKSUMS).write_text(json.dumps(checksums))

    def _checksums(self, names: Iterable[str]) -> dict[str, int]:
        """The checksums of these files and of the list of segments. A segment is read only if it is new or changed."""
        files = {}
        for name in set(names) - {_META}:
            state, known = self._state(name), self._verified.get(name)
            files[name] = known if known and known.state == state else _VerifiedFile(state, self._checksum(name))
        self._verified = files
        return {_META: self._checksum(_META), **{name: file.checksum for name, file in files.items()}}

    def _checksum(self, name: str) -> int:
        return file_checksum(self._folder / name)

    def _state(self, name: str) -> tuple[int, int]:
        status = os.stat(f"{self._folder}/{name}")  # every search waits for this, and joining a Path takes longer
        return status.st_size, status.st_mtime_ns

    def _files_are_as_verified(self) -> bool:
        """Whether no mapped file has changed. Reading one that was cut short meanwhile would kill the process."""
        try:
            return all(self._state(name) == file.state for name, file in self._verified.items())
        except OSError:
            return False

    def _load_searcher(self, index: tantivy.Index) -> None:
        index.reload()
        searcher = index.searcher()
        self._searcher, self._position = searcher, None
        for _, address in searcher.search(Query.term_query(_SCHEMA, "id", _POSITION_ID), 1).hits:
            version, *position = json.loads(searcher.doc(address)["position"][0])
            self._position = Position(*position) if version == terms.VERSION else None

    def _delete(self) -> None:
        close_indexes_in(self.index_folder)
        self._verified = {}
        delete_folder(self._folder)

    def _create(self) -> tantivy.Index:
        self._delete()
        index = tantivy.Index(_SCHEMA, str(make_private_folder(self._folder)))
        index.config_reader("manual")
        return index

    def _write(self, index: tantivy.Index, log: ChangeLog) -> Iterator[int]:
        writer = index.writer(_WRITER_HEAP, num_threads=1)
        try:
            # Another thread may have closed the searcher. The changes are then replayed, which is harmless.
            position, highest = self._position, _highest_id(self._searcher or index.searcher())
            for batch in log.since(position):
                # The writer keeps every deletion in memory until it commits, so ids that it cannot have are spared.
                for id in batch.ids:
                    if id <= highest:
                        writer.delete_documents_by_term("id", id)
                highest = max(highest, *batch.ids)
                for entry in batch.entries:
                    words = " ".join(terms.terms(entry.text))
                    writer.add_document(tantivy.Document(id=entry.id, terms=words, user=entry.user, store=entry.store))
                position = batch.position
                yield position.number
            if position:
                marker = tantivy.Document(id=_POSITION_ID)
                marker.add_bytes("position", json.dumps([terms.VERSION, *astuple(position)]).encode())
                writer.delete_documents_by_term("id", _POSITION_ID)
                writer.add_document(marker)
                # A commit that is cut short leaves files that the next one refuses to overwrite. So rebuild after it.
                (self._folder / _CHECKSUMS).unlink(missing_ok=True)
                writer.commit()
        finally:
            writer.wait_merging_threads()  # also lets go of the writer
        self._save_checksums()
        self._verify_files()
        self._load_searcher(index)


def close_indexes_in(index_folder: Path) -> None:
    """Close every keyword index of this process that is in that folder."""
    with _instances_lock:
        indexes = list(_instances)
    for index in indexes:
        if index.index_folder == index_folder:
            index.close()


def _highest_id(searcher: tantivy.Searcher) -> int:
    hits = searcher.search(Query.all_query(), 1, count=False, order_by_field="id").hits
    return int(hits[0][0]) if hits else 0


def _count(searcher: tantivy.Searcher, query: Query) -> int:
    return int(searcher.search(query, 1, count=True).count)  # type: ignore[attr-defined]  # its stub omits it


def _holding_all(wanted: Collection[str], filters: Clauses) -> Query:
    clauses = [(Occur.Must, _term_filter("terms", term)) for term in wanted] or [
        (Occur.Must, Query.all_query()),
        (Occur.MustNot, Query.term_query(_SCHEMA, "id", _POSITION_ID)),
    ]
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
