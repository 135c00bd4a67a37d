"""The sources of one context store, in its record."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, cast, func, or_, select

from memorybot.storage.protocols import Vectors
from memorybot.storage.sql.database import Database, in_batches, set_meta
from memorybot.storage.sql.folders import exclude_file, include_file
from memorybot.storage.sql.passages import delete_passages, rename_passages, replace_passages
from memorybot.storage.sql.schema import passages, source_tables, sources
from memorybot.storage.sql.vectors import VectorRecord
from memorybot.types import Piece


@dataclass(frozen=True)
class SourceEntry:
    """What a sync compares to tell whether a source has changed."""

    key: str
    digest: str
    file_state: str = ""
    docs_path: str = ""
    folder: str = ""


@dataclass(frozen=True)
class SourceSummary:
    """A source as it is listed: its path or address, its size and when it was added."""

    id: int
    key: str
    passages: int
    added: datetime
    last_location: str  # which says how many pages, lines or rows it has
    table_rows: int | None  # the rows of data in its tables, if the record has those


class StoredTable(NamedTuple):
    """A row of `source_tables`."""

    sheet: str
    row_count: int
    description: str
    database: bytes


_ENTRIES = select(*sources.c["key", "digest", "file_state", "docs_path", "folder"])
_KEYS = select(sources.c.id, sources.c.key).where(sources.c.id.in_(bindparam("ids", expanding=True)))


def note_new_keys(connection: Connection) -> None:
    """Note that a source came, went or moved, so that every process works out the names again."""
    set_meta(connection, "keys", uuid.uuid4().hex)


class DocumentRecord:
    """Reads and writes a store's sources, each together with its passages."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> SourceEntry | None:
        with self._database.read() as connection:
            row = connection.execute(_ENTRIES.where(sources.c.key == key)).first()
        return SourceEntry(*row) if row else None

    def in_other_docs(self, key: str) -> SourceEntry | None:
        """The source with this key, if another home follows its file: hosts often have the same paths."""
        if not self._database.home:
            return None
        is_followed = or_(sources.c.docs_path != "", sources.c.folder != "")
        query = _ENTRIES.where(sources.c.key == key, sources.c.home != self._database.home, is_followed)
        with self._database.read() as connection:
            row = connection.execute(query).first()
        return SourceEntry(*row) if row else None

    def entries(self, *, of_this_home: bool = False) -> list[SourceEntry]:
        query = _ENTRIES.where(sources.c.home == self._database.home) if of_this_home else _ENTRIES
        with self._database.read() as connection:
            return [SourceEntry(*row) for row in connection.execute(query.order_by(sources.c.key)).all()]

    def summaries(self) -> list[SourceSummary]:
        last = (
            select(passages).where(passages.c.parent_id == sources.c.id).order_by(passages.c.position.desc()).limit(1)
        )
        end = [last.with_only_columns(passages.c[name]).scalar_subquery() for name in ("position", "location")]
        in_tables = select(cast(func.sum(source_tables.c.row_count), BigInteger)).filter_by(source_id=sources.c.id)
        query = select(*sources.c["id", "key", "added"], *end, in_tables.scalar_subquery())
        with self._database.read() as connection:
            return [
                SourceSummary(
                    id, key, 0 if position is None else position + 1, datetime.fromisoformat(added), place or "", rows
                )
                for id, key, added, position, place, rows in map(
                    tuple, connection.execute(query.order_by(sources.c.key))
                )
            ]

    def tables(self, source_id: int) -> list[StoredTable]:
        query = select(*source_tables.c[StoredTable._fields]).filter_by(source_id=source_id)
        with self._database.read() as connection:
            return list(map(StoredTable._make, connection.execute(query.order_by(source_tables.c.position))))

    def count(self) -> int:
        with self._database.read() as connection:
            return connection.execute(select(func.count()).select_from(sources)).scalar_one()

    def keys(self, ids: Collection[int]) -> dict[int, str]:
        with self._database.read() as connection:
            batches = (connection.execute(_KEYS, {"ids": batch}) for batch in in_batches(list(ids)))
            return {row.id: row.key for rows in batches for row in rows}

    def all_keys(self) -> dict[int, str]:
        with self._database.read() as connection:
            return {row.id: row.key for row in connection.execute(select(sources.c.id, sources.c.key)).all()}

    def keys_version(self) -> str:
        """A value that changes whenever `all_keys` does."""
        return self._database.meta("keys")

    def replace(
        self,
        entry: SourceEntry,
        pieces: Sequence[Piece],
        tables: Sequence[StoredTable] = (),
        *,
        is_renamed: bool = False,
    ) -> None:
        """Add a source, or swap its old text and tables for the new, in one transaction.

        With `is_renamed`, a passage keeps its vector although the name in its context is new.
        """
        with self._database.write() as connection:
            if is_renamed and (known := connection.scalar(select(sources.c.id).filter_by(key=entry.key))):
                rename_passages(connection, known, pieces)
            source_id = self._replace(connection, entry, pieces)
            for position, table in enumerate(tables):
                connection.execute(
                    source_tables.insert(), {"source_id": source_id, "position": position, **table._asdict()}
                )

    def add_embedded(self, entry: SourceEntry, pieces: Sequence[Piece], embedder: str, vectors: Vectors) -> None:
        """Add a new source together with its vectors."""
        with self._database.write() as connection:
            of_source = select(passages.c.id).filter_by(parent_id=self._replace(connection, entry, pieces))
            ids = connection.scalars(of_source.order_by(passages.c.position)).all()
            VectorRecord(self._database).save_in(connection, embedder, ids, vectors)

    def update(self, entries: Mapping[str, SourceEntry]) -> None:
        """Give the sources with these keys new entries, in one transaction. Their text stays."""
        if not entries:
            return
        statement = sources.update().where(sources.c.key == bindparam("old_key"))
        # By way of spare keys, since one source may take the key that another gives up.
        spare = {key: uuid.uuid4().hex for key, entry in entries.items() if entry.key != key}
        with self._database.write() as connection:
            if spare:
                connection.execute(statement, [{"old_key": old, "key": new} for old, new in spare.items()])
                note_new_keys(connection)
            rows = [{"old_key": spare.get(key, key), **self._values(entry)} for key, entry in entries.items()]
            connection.execute(statement, rows)

    def remove(self, keys: Sequence[str], *, for_good: bool = False, followed: tuple[str, ...] = ()) -> None:
        """Remove sources. With `for_good`, a sync will not add them again from docs/ or a followed folder.

        `followed` holds the beginnings of the keys in those folders.
        """
        with self._database.write() as connection:
            for batch in in_batches(keys):
                chosen = sources.c.key.in_(batch)
                for row in connection.execute(select(sources).where(chosen)).all() if for_good else ():
                    if row.docs_path or row.folder or row.key.startswith(followed):
                        name = row.docs_path or row.key
                        exclude_file(connection, row.home, name, "", digest=row.digest, last_state=row.file_state)
                ids = select(sources.c.id).where(chosen)
                delete_passages(connection, passages.c.parent_id.in_(ids))
                connection.execute(source_tables.delete().where(source_tables.c.source_id.in_(ids)))
                connection.execute(sources.delete().where(chosen))
                note_new_keys(connection)

    def _replace(self, connection: Connection, entry: SourceEntry, pieces: Sequence[Piece]) -> int:
        values = {**self._values(entry), "added": datetime.now().astimezone().isoformat(timespec="seconds")}
        this_source = sources.c.key == entry.key
        if not connection.execute(sources.update().where(this_source), values).rowcount:
            connection.execute(sources.insert(), values)
            note_new_keys(connection)
        source_id: int = connection.execute(select(sources.c.id).where(this_source)).scalar_one()
        replace_passages(connection, source_id, pieces)
        connection.execute(source_tables.delete().filter_by(source_id=source_id))
        include_file(connection, self._database.home, entry.docs_path or entry.key)
        return source_id

    def _values(self, entry: SourceEntry) -> dict[str, str]:
        return {**asdict(entry), "home": self._database.home}
