"""Connections and transactions on one record."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from sqlalchemy import URL, Connection, bindparam, create_engine, event, inspect, select
from sqlalchemy.exc import DBAPIError

from memorybot.config import make_private_folder
from memorybot.errors import StoreError
from memorybot.stores.schema import MIGRATIONS, meta

RECORD_FILE = "record.sqlite"
_WRITER_WAIT_SECONDS = 60
_IDS_PER_QUERY = 900  # under every SQLite's limit on parameters
_HINTS = {
    sqlite3.SQLITE_FULL: "Free some disk space and try again.",
    sqlite3.SQLITE_BUSY: "Another memorybot is writing to it. Try again when that has finished.",
    sqlite3.SQLITE_READONLY: "Make its folder writable.",
    sqlite3.SQLITE_CANTOPEN: "Make its folder writable.",
    sqlite3.SQLITE_CORRUPT: "It is damaged and was left as it is. Restore it from a backup.",
    sqlite3.SQLITE_NOTADB: "It is damaged and was left as it is. Restore it from a backup.",
}
_META = select(meta.c.value).where(meta.c.key == bindparam("key"))

T = TypeVar("T")


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder = make_private_folder(folder)
        self.path = folder / RECORD_FILE
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": _WRITER_WAIT_SECONDS},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        with self.read() as connection:
            is_current = self._format(connection) == len(MIGRATIONS)
        if not is_current:
            self._migrate()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
            raise StoreError(f"Cannot use {self.path}: {error.orig}.", _HINTS.get(code, "Check the disk.")) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. It takes the write lock at once, so what it reads cannot change under it."""
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def meta(self, key: str) -> str:
        with self.read() as connection:
            return get_meta(connection, key)

    def set_meta(self, key: str, value: str) -> None:
        with self.write() as connection:
            set_meta(connection, key, value)

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the file's free space or in the write-ahead log."""
        with self.read() as connection:
            connection.exec_driver_sql("VACUUM")
            is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        if is_busy:
            raise StoreError(f"Another program is still reading {self.path}.", "Close it and try again.")

    def close(self) -> None:
        self._engine.dispose()

    def _format(self, connection: Connection) -> int:
        found = int(get_meta(connection, "format")) if inspect(connection).has_table("meta") else 0
        if found > len(MIGRATIONS):
            raise StoreError(f"{self.path} was written by a newer memorybot.", "Upgrade memorybot to open it.")
        return found

    def _migrate(self) -> None:
        # SQLite does not wait for its turn to switch to WAL, so first starts queue up here.
        with FileLock(self.folder / "migration.lock"):
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.write() as connection:
                for migration in MIGRATIONS[self._format(connection) :]:
                    migration(connection)
                set_meta(connection, "format", str(len(MIGRATIONS)))


def get_meta(connection: Connection, key: str) -> str:
    return connection.scalar(_META, {"key": key}) or ""


def set_meta(connection: Connection, key: str, value: str) -> None:
    connection.execute(meta.delete().where(meta.c.key == key))
    connection.execute(meta.insert().values(key=key, value=value))


def in_batches(items: Sequence[T], size: int = _IDS_PER_QUERY) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins transactions itself
