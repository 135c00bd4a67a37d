"""Chooses where records and indexes live. Each server is a setting of its own, and is imported only if set."""

import os
from functools import cached_property, partial
from typing import TYPE_CHECKING, Protocol

from memorybot.config import Settings
from memorybot.storage.files import attempt_all
from memorybot.storage.indexes.hnsw import HnswIndex
from memorybot.storage.indexes.hnsw_scan import ScannedIndex
from memorybot.storage.indexes.tantivy import TantivyIndex, close_indexes_in
from memorybot.storage.protocols import Index, KeywordIndex, Kind, VectorIndex
from memorybot.storage.sql.change_log import SqlChangeLog
from memorybot.storage.sql.database import Database
from memorybot.storage.sql.sqlite import SqliteRecords

if TYPE_CHECKING:
    from memorybot.storage.indexes.elastic import Elastic
    from memorybot.storage.indexes.milvus import Milvus
    from memorybot.storage.indexes.remote import RemoteIndex


class Records(Protocol):
    """A catalogue of records by kind and name, in SQLite or PostgreSQL. The memory's name is empty."""

    def names(self, kind: Kind) -> list[str]: ...

    def find(self, kind: Kind, name: str) -> str | None:
        """An id of the record's storage, or None if there is none. It changes when another record takes the name."""

    def open(self, kind: Kind, name: str) -> Database:
        """Open a record, creating or migrating it if need be."""

    def rename(self, kind: Kind, old: str, new: str) -> None: ...

    def delete(self, kind: Kind, name: str) -> None: ...

    def finish_deletions(self) -> None:
        """Delete the files that a kill or a failure left of deleted records."""

    def close(self) -> None: ...


class Backends:
    """The records and indexes that the settings choose. `embedded` is the home's SQLite, whichever is chosen."""

    def __init__(self, settings: Settings, *, one_shot: bool = False) -> None:
        self.settings = settings
        self._one_shot = one_shot
        self.embedded = SqliteRecords(settings)
        self.records: Records = self.embedded
        if "DATABASE_URL" in settings.values:
            from memorybot.storage.sql.postgres import PostgresRecords

            self.records = PostgresRecords(settings)

    @property
    def is_embedded(self) -> bool:
        """Whether the records and both indexes are in this process."""
        return self.records is self.embedded and not self.has_index_server

    @property
    def has_index_server(self) -> bool:
        return bool(self._milvus or self._elastic)

    def vector_index(self, database: Database) -> VectorIndex:
        if self._milvus is None:
            return (ScannedIndex if self._one_shot else HnswIndex)(database.folder / "index")
        from memorybot.storage.indexes.milvus import MilvusIndex

        return MilvusIndex(self._milvus, database)

    def keyword_index(self, database: Database) -> KeywordIndex:
        if self._elastic is None:
            return TantivyIndex(database.folder / "index")
        from memorybot.storage.indexes.elastic import ElasticIndex

        return ElasticIndex(self._elastic, database)

    def remote_indexes(self, database: Database) -> list["RemoteIndex"]:
        """Those of a record's indexes that are on a server."""
        if not self.has_index_server:
            return []
        from memorybot.storage.indexes.remote import RemoteIndex

        indexes = (self.keyword_index(database), self.vector_index(database))
        return [index for index in indexes if isinstance(index, RemoteIndex)]

    def erase_indexes(self, database: Database) -> None:
        """Erase a record's indexes, also embedded ones from before a server was set. It tries all before it raises."""
        folder = database.folder / "index"
        indexes: list[Index] = [HnswIndex(folder), TantivyIndex(folder), *self.remote_indexes(database)]
        attempt_all(index.erase for index in indexes)

    def purge_indexes(self, database: Database) -> None:
        """Take what a record has deleted out of its indexes' files. Embedded ones that are not in use are erased."""
        folder = database.folder / "index"
        keywords, vectors = self.keyword_index(database), self.vector_index(database)
        unused: list[Index] = [TantivyIndex(folder)] if self._elastic else []
        unused += [HnswIndex(folder)] if self._milvus else []
        purges = [
            partial(keywords.purge, SqlChangeLog(database, "text")),
            partial(vectors.purge, SqlChangeLog(database, "vector")),
        ]
        attempt_all([*(index.erase for index in unused), *purges])

    def close_record(self, database: Database) -> None:
        """Close a record and unmap its embedded indexes, so that its folder can be renamed or deleted."""
        close_indexes_in(database.folder / "index")
        database.close()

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

        file = self.settings.values.get("ELASTICSEARCH_CA_FILE")
        authority = self.settings.home / os.path.expanduser(file) if file else None
        return Elastic(url, authority=authority, api_key=self.settings.values.get("ELASTICSEARCH_API_KEY", ""))
