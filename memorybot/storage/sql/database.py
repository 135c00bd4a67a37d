"""Connections and transactions on one record, whichever database holds it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, TypeVar

from sqlalchemy import Connection, bindparam, func, inspect, select

from memorybot.errors import StoreError
from memorybot.storage.migrations import MIGRATIONS
from memorybot.storage.sql.schema import meta

WRITER_WAIT_SECONDS = 60
NO_LIMIT = 2**31 - 1  # the largest that every database takes
_IDS_PER_QUERY = 900  # under every SQLite's limit on parameters
_META = select(meta.c.value).where(meta.c.key == bindparam("key"))

T = TypeVar("T")


class Lock(Protocol):
    """A lock that is held until it is released or its process ends."""

    def release(self) -> None: ...


class Database(ABC):
    """One open record: a store, the memory, or a table of the store API."""

    folder: Path  # on this machine, for embedded indexes
    home: str = ""  # tells this home from others that share the record

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """Lend a connection for queries."""

    @abstractmethod
    def write(self) -> AbstractContextManager[Connection]:
        """Begin a transaction. It takes the record's write lock at once, so what it reads cannot change under it."""

    @abstractmethod
    def lock(self, name: str) -> Lock | None:
        """Take a named lock among all who use the record, or return None if it is held. It ends with its process."""

    @abstractmethod
    def check(self) -> None:
        """Read all of it, and raise a StoreError if it is damaged."""

    @abstractmethod
    def scrub(self) -> None:
        """Remove the remains of deleted rows from the database's files."""

    @abstractmethod
    def size(self) -> int:
        """The bytes that the record takes on disk."""

    @abstractmethod
    def location(self) -> str:
        """Where the record is stored. This tells it from a copy, which has the same UUID."""

    @abstractmethod
    def close(self) -> None: ...

    def version(self) -> object:
        """A value that changes with every write by any process. A database that cannot tell gives a new one."""
        return object()

    def meta(self, key: str) -> str:
        """A value of the `meta` table, or an empty string."""
        with self.read() as connection:
            return get_meta(connection, key)

    def set_meta(self, key: str, value: str) -> None:
        with self.write() as connection:
            set_meta(connection, key, value)

    def _checked_format(self, label: object, schema: str | None = None) -> int:
        with self.read() as connection:
            found = _format(connection, schema)
        if found > len(MIGRATIONS):
            raise StoreError(f"{label} was written by a newer memorybot.", "Upgrade memorybot to open it.")
        return found

    def _migrate(self, schema: str | None = None) -> None:
        with self.write() as connection:
            if schema:  # schema_translate_map does not reach a migration's plain SQL
                connection.execute(select(func.set_config("search_path", schema, True)))  # for this transaction
            for migration in MIGRATIONS[_format(connection, schema) :]:
                migration(connection)
            set_meta(connection, "format", str(len(MIGRATIONS)))


def get_meta(connection: Connection, key: str) -> str:
    return connection.scalar(_META, {"key": key}) or ""


def set_meta(connection: Connection, key: str, value: str) -> None:
    connection.execute(meta.delete().where(meta.c.key == key))
    connection.execute(meta.insert().values(key=key, value=value))


def in_batches(items: Sequence[T], size: int = _IDS_PER_QUERY) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _format(connection: Connection, schema: str | None) -> int:
    return int(get_meta(connection, "format") or 0) if inspect(connection).has_table("meta", schema) else 0
