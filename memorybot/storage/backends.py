"""Chooses where records and indexes live. Each server is a setting of its own, and is imported only if set."""

from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from memorybot.config import Settings
from memorybot.errors import IndexDownError
from memorybot.storage.indexes.hnsw import HnswIndex
from memorybot.storage.indexes.tantivy import TantivyIndex
from memorybot.storage.protocols import KeywordIndex, Kind, VectorIndex
from memorybot.storage.sql.database import Database
from memorybot.storage.sql.sqlite import SqliteRecords

if TYPE_CHECKING:
    from memorybot.storage.indexes.elastic import Elastic
    from memorybot.storage.indexes.milvus import Milvus
    from memorybot.storage.indexes.remote import RemoteIndex


class Records(Protocol):
    """The memory is the one record of its kind, and has no name."""

    def names(self, kind: Kind) -> list[str]: ...

    def find(self, kind: Kind, name: str) -> str | None:
        """Where the record is, which changes if another of that name takes its place. None if there is none."""

    def open(self, kind: Kind, name: str) -> Database:
        """It is created if need be."""

    def rename(self, kind: Kind, old: str, new: str) -> None: ...

    def delete(self, kind: Kind, name: str) -> None: ...

    def close(self) -> None: ...


class Backends:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.embedded = SqliteRecords(settings)
        self.records: Records = self.embedded
        if "DATABASE_URL" in settings.values:
            from memorybot.storage.sql.postgres import PostgresRecords

            self.records = PostgresRecords(settings)

    @property
    def has_index_server(self) -> bool:
        return bool(self._milvus or self._elastic)

    def vector_index(self, database: Database) -> VectorIndex:
        if self._milvus is None:
            return HnswIndex(database.folder / "index")
        from memorybot.storage.indexes.milvus import MilvusIndex

        return MilvusIndex(self._milvus, database)

    def keyword_index(self, database: Database) -> KeywordIndex:
        if self._elastic is None:
            return TantivyIndex(database.folder / "index")
        from memorybot.storage.indexes.elastic import ElasticIndex

        return ElasticIndex(self._elastic, database)

    def remote_indexes(self, database: Database) -> list["RemoteIndex"]:
        if not self.has_index_server:
            return []
        from memorybot.storage.indexes.remote import RemoteIndex

        indexes = (self.keyword_index(database), self.vector_index(database))
        return [index for index in indexes if isinstance(index, RemoteIndex)]

    def erase_indexes(self, database: Database) -> None:
        """All that can be reached, also embedded ones from before a server was set. Raises for one that is down."""
        for index in (HnswIndex(database.folder / "index"), TantivyIndex(database.folder / "index")):
            index.erase()
        failures = []
        for remote in self.remote_indexes(database):
            try:
                remote.erase()
            except IndexDownError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    @cached_property
    def _milvus(self) -> "Milvus | None":
        if not {"MILVUS_URI", "ZILLIZ_URI"} & self.settings.values.keys():
            return None
        from memorybot.storage.indexes.milvus import Milvus

        return Milvus(self.settings.values)

    @cached_property
    def _elastic(self) -> "Elastic | None":
        if not (url := self.settings.values.get("ELASTICSEARCH_URL")):
            return None
        from memorybot.storage.indexes.elastic import Elastic

        return Elastic(url)
