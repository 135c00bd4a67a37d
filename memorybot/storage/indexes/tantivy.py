"""The keyword index: BM25 in tantivy."""

import json
import os
import shutil
import zlib
from collections.abc import Collection, Iterator
from dataclasses import astuple
from pathlib import Path

import tantivy
from tantivy import Occur, Query

from memorybot.config import make_private_folder
from memorybot.errors import StoreError
from memorybot.storage.indexes import terms
from memorybot.storage.indexes.locks import index_lock
from memorybot.storage.protocols import ChangeLog, Keywords, Position, Scope

# The position is a document of its own, so that it commits together with the data. Real ids start at 1.
_POSITION_ID = 0
_WRITER_HEAP = 20_000_000
_MAX_QUERY_TERMS = 64


def _build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("user", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("store", tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field("position", stored=True)
    return builder.build()


_SCHEMA = _build_schema()


class TantivyIndex:
    kind = "keywords"

    def __init__(self, index_folder: Path) -> None:
        self._index_folder = index_folder
        self._folder = index_folder / "keywords"
        self._searcher: tantivy.Searcher | None = None
        self._position: Position | None = None
        self._verified: dict[str, tuple[int, int]] = {}  # the size and time of each file that the searcher maps
        self.was_rebuilt = False

    def catch_up(self, feed: ChangeLog) -> Iterator[int]:
        head = feed.head()
        if head.number == 0 or (self._position == head and self._files_are_as_verified()):
            return
        with index_lock(self._index_folder, self.kind):  # tantivy allows one writer
            index = self._open()
            try:
                if index is None or not feed.passed(self._position):
                    index, self.was_rebuilt = self._create(), True
                if self._position != feed.head():
                    yield from self._write(index, feed)
            except ValueError as error:
                raise StoreError(f"Cannot write {self._folder}: {error}.", "Check the free disk space.") from error

    def best(self, query: Keywords, scope: Scope, limit: int) -> dict[int, float]:
        clauses = [(Occur.MustNot, _exactly("store", store)) for store in scope.hidden_stores]
        if scope.user:
            clauses.append((Occur.Must, _exactly("user", scope.user)))
        return self._search(query, clauses, limit)

    def scores(self, query: Keywords, ids: Collection[int]) -> dict[int, float]:
        among = Query.const_score_query(Query.term_set_query(_SCHEMA, "id", list(ids)), 0.0)
        return self._search(query, [(Occur.Must, among)], len(ids))

    def count(self) -> int:
        return self._searcher.num_docs - 1 if self._searcher else 0  # one is the position

    def erase(self) -> None:
        with index_lock(self._index_folder, self.kind):
            self._discard()

    def _search(self, query: Keywords, filters: list[tuple[Occur, Query]], limit: int) -> dict[int, float]:
        searcher = self._searcher
        if searcher is None or not limit:
            return {}
        # Of a pasted page, the rarest words say most, and the rest only cost time.
        frequency = {term: searcher.doc_freq("terms", term) for term in query}
        rarest = sorted(filter(frequency.__getitem__, frequency), key=frequency.__getitem__)[:_MAX_QUERY_TERMS]
        if not rarest:
            return {}
        wanted = Query.boolean_query([(Occur.Should, _weighted(term, query[term])) for term in rarest])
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
            self._read(index)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None
        return index

    def _verify_files(self) -> None:
        """Check the list of segments, and each new file, against its CRC: tantivy does not, and panics on damage."""
        meta = (self._folder / "meta.json").read_bytes()
        if int((self._folder / "meta.crc").read_bytes()) != zlib.crc32(meta):
            raise ValueError(f"{self._folder / 'meta.json'} is damaged")
        live = {part["segment_id"].replace("-", "") for part in json.loads(meta)["segments"]}
        verified = {}
        for path in self._folder.iterdir():
            if path.name.partition(".")[0] in live:
                verified[str(path)] = _state(str(path))
                if verified[str(path)] != self._verified.get(str(path)):
                    data = memoryview(path.read_bytes())
                    body_end = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
                    if json.loads(bytes(data[body_end:-8]))["crc"] != zlib.crc32(data[:body_end]):
                        raise ValueError(f"{path} is damaged")
        self._verified = verified

    def _files_are_as_verified(self) -> bool:
        """Reading a mapped file that was cut short meanwhile would kill the process."""
        try:
            return all(_state(path) == state for path, state in self._verified.items())
        except OSError:
            return False

    def _read(self, index: tantivy.Index) -> None:
        index.reload()
        searcher = index.searcher()
        self._searcher, self._position = searcher, None
        for _, address in searcher.search(Query.term_query(_SCHEMA, "id", _POSITION_ID), 1).hits:
            version, *position = json.loads(searcher.doc(address)["position"][0])
            self._position = Position(*position) if version == terms.VERSION else None

    def _discard(self) -> None:
        self._searcher = self._position = None
        shutil.rmtree(self._folder, ignore_errors=True)

    def _create(self) -> tantivy.Index:
        self._discard()
        index = tantivy.Index(_SCHEMA, str(make_private_folder(self._folder)))
        index.config_reader("manual")
        return index

    def _highest_id(self) -> int:
        if self._searcher is None:
            return 0
        hits = self._searcher.search(Query.all_query(), 1, count=False, order_by_field="id").hits
        return int(hits[0][0]) if hits else 0

    def _write(self, index: tantivy.Index, feed: ChangeLog) -> Iterator[int]:
        writer = index.writer(_WRITER_HEAP, num_threads=1)
        try:
            position, highest = self._position, self._highest_id()
            for batch in feed.since(position):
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
                (self._folder / "meta.crc").unlink(missing_ok=True)
                writer.commit()
        finally:
            writer.wait_merging_threads()  # also lets go of the writer
        (self._folder / "meta.crc").write_text(str(zlib.crc32((self._folder / "meta.json").read_bytes())))
        self._verify_files()
        self._read(index)


def _state(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _weighted(term: str, weight: float) -> Query:
    query = Query.term_query(_SCHEMA, "terms", term, "freq")
    return query if weight == 1 else Query.boost_query(query, weight)


def _exactly(field: str, value: str) -> Query:
    return Query.const_score_query(Query.term_query(_SCHEMA, field, value, "basic"), 0.0)
