"""Records in SQLite: a folder each, in the home."""

import platform
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from memorybot.config import Settings, make_private_folder
from memorybot.errors import StoreError
from memorybot.stores.database import WRITER_WAIT_SECONDS, Database, Lock
from memorybot.stores.protocols import Kind

RECORD_FILE = "record.sqlite"
_HINTS = {
    sqlite3.SQLITE_FULL: "Free some disk space and try again.",
    sqlite3.SQLITE_BUSY: "Another memorybot is writing to it. Try again when that has finished.",
    sqlite3.SQLITE_READONLY: "Make its folder writable.",
    sqlite3.SQLITE_CANTOPEN: "Make its folder writable.",
    sqlite3.SQLITE_CORRUPT: "It is damaged and was left as it is. Restore it from a backup.",
    sqlite3.SQLITE_NOTADB: "It is damaged and was left as it is. Restore it from a backup.",
}


class SqliteRecords:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def names(self, kind: Kind) -> list[str]:
        if kind == "memory":
            return [""] if self.find(kind, "") else []
        found = self._folder(kind, "").glob(f"*/{RECORD_FILE}")
        return [path.parent.name for path in found if not path.parent.name.startswith(".")]

    def find(self, kind: Kind, name: str) -> str | None:
        return name or kind if (self._folder(kind, name) / RECORD_FILE).is_file() else None

    def open(self, kind: Kind, name: str) -> Database:
        return SqliteDatabase(self._folder(kind, name))

    def rename(self, kind: Kind, old: str, new: str) -> None:
        self._folder(kind, old).rename(self._folder(kind, new))

    def delete(self, kind: Kind, name: str) -> None:
        # Renamed first, so that a kill half way leaves no half of a store.
        doomed = self._folder(kind, ".deleted")
        shutil.rmtree(doomed, ignore_errors=True)
        self._folder(kind, name).rename(doomed)
        doomed.unlink() if doomed.is_symlink() else shutil.rmtree(doomed)

    def close(self) -> None:
        """Each record has connections of its own."""

    def _folder(self, kind: Kind, name: str) -> Path:
        settings = self._settings
        return {"store": settings.stores_dir, "memory": settings.memory_dir, "table": settings.home / "tables"}[
            kind
        ] / name


class SqliteDatabase(Database):
    def __init__(self, folder: Path) -> None:
        self.folder = make_private_folder(folder)
        self.path = folder / RECORD_FILE
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": WRITER_WAIT_SECONDS},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        if not self._is_current(self.path):
            # SQLite does not wait for its turn to switch to WAL, so first starts queue up here.
            with FileLock(self.folder / "migration.lock"):
                with self.read() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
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
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def lock(self, name: str, *, wait: bool) -> Lock | None:
        # Names of one kind share 4,096 files. A collision only starts a new conversation, or puts upkeep off.
        kind, _, rest = name.partition(" ")
        file = f"{kind}-{sha256(rest.encode()).hexdigest()[:3]}"
        lock = FileLock(make_private_folder(self.folder / "locks") / file, thread_local=False)
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            return None
        return lock

    def scrub(self) -> None:
        """Out of the file's free space, and the write-ahead log."""
        with self.read() as connection:
            connection.exec_driver_sql("VACUUM")
            is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        if is_busy:
            raise StoreError(f"Another program is still reading {self.path}.", "Close it and try again.")

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())

    def whereabouts(self) -> str:
        return f"{platform.node()} {self.path.resolve()}"

    def close(self) -> None:
        self._engine.dispose()


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins transactions itself
