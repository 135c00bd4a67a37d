"""Records in SQLite: a folder each, in the home."""

import os
import platform
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from memorybot.config import Settings, make_private_folder
from memorybot.errors import StoreError
from memorybot.storage.files import FileChangeError, change_files, delete_folder, unfinished_erasure
from memorybot.storage.migrations import MIGRATIONS
from memorybot.storage.protocols import Kind
from memorybot.storage.sql import sqlite_connection
from memorybot.storage.sql.database import Database, Lock
from memorybot.storage.sql.peek import RECORD_FILE

_TRASH = ".deleted"
_CHECKED_BYTES = 10_000_000  # a larger record would slow the start. Its damage shows when a query or doctor meets it
_DAMAGED = "It is damaged and was left as it is. Restore it from a backup."
_HINTS = {
    sqlite3.SQLITE_FULL: "Free some disk space and try again.",
    sqlite3.SQLITE_BUSY: "Another program or another memorybot has locked it. Close that, or let it finish.",
    sqlite3.SQLITE_READONLY: "Make its folder writable.",
    sqlite3.SQLITE_CANTOPEN: "Make its folder writable.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class SqliteRecords:
    """The catalogue of a home's SQLite records, which is its folders."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def names(self, kind: Kind) -> list[str]:
        if kind == "memory":
            return [""] if self.find(kind, "") or self._is_memory_missing() else []
        found = self.folder(kind, "").glob(f"*/{RECORD_FILE}")
        return [path.parent.name for path in found if not path.parent.name.startswith(".")]

    def find(self, kind: Kind, name: str) -> str | None:
        try:
            return str((self.folder(kind, name) / RECORD_FILE).stat().st_ino)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def open(self, kind: Kind, name: str) -> "SqliteDatabase":
        folder = self.folder(kind, name)
        if kind == "memory" and self._is_memory_missing():
            hint = f"Restore it from a backup, or delete {folder} to begin with an empty memory."
            raise StoreError(f"{folder / RECORD_FILE} is missing.", hint)
        return SqliteDatabase(folder)

    def rename(self, kind: Kind, old: str, new: str) -> None:
        folder = self.folder(kind, old)
        change_files("rename", folder, lambda: folder.rename(self.folder(kind, new)))

    def delete(self, kind: Kind, name: str) -> None:
        # Renamed first, so that a kill half way leaves no half of a store.
        folder, trash = self.folder(kind, name), self.folder(kind, _TRASH)
        _empty_trash(trash)
        change_files("delete", folder, lambda: folder.rename(trash))
        try:
            _empty_trash(trash)
        except FileChangeError as error:
            raise unfinished_erasure(error) from error

    def finish_deletions(self) -> None:
        _empty_trash(self.folder("store", _TRASH))

    def close(self) -> None:
        """Do nothing, since each record has connections of its own."""

    def folder(self, kind: Kind, name: str) -> Path:
        settings = self._settings
        folders = {"store": settings.stores_dir, "memory": settings.memory_dir, "table": settings.home / "tables"}
        return folders[kind] / name

    def _is_memory_missing(self) -> bool:
        """Whether the memory's indexes are there without its record. A new record would hide that loss."""
        return (self.folder("memory", "") / "index").is_dir() and not self.find("memory", "")


class SqliteDatabase(Database):
    """A record in one SQLite file, in WAL mode. Once it is found damaged, it is never written to."""

    def __init__(self, folder: Path) -> None:
        self.folder = make_private_folder(folder)
        self.path = folder.absolute() / RECORD_FILE
        self._damage: StoreError | None = None
        self._observer: Connection | None = None
        self._observing = threading.Lock()
        if not self.path.exists():
            with FileLock(self.folder / "creation.lock"):
                if not self.path.exists():
                    self._create()
        self._engine = _create_engine(self.path)
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            hint = _HINTS.get(getattr(error.orig, "sqlite_errorcode", 0) & 0xFF, "Check the disk and its free space.")
            if hint == _DAMAGED:
                raise self._damaged(str(error.orig)) from error
            raise StoreError(f"Cannot use {self.path}: {error.orig}.", hint) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        if self._damage:
            raise self._damage
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def version(self) -> object:
        # SQLite counts, for each connection, the commits of all others. So one that never writes is kept for this.
        with self._observing, suppress(DBAPIError):
            self._observer = self._observer or self._engine.connect()
            return self._observer, self._observer.exec_driver_sql("PRAGMA data_version").scalar()
        return super().version()

    def check(self) -> None:
        self._check("integrity_check")

    def snapshot(self, path: Path) -> None:
        """Write the record, as it is at one moment, to a new file. Writers need not wait."""
        with self.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
        _turn_on_wal(path)

    def lock(self, name: str) -> Lock | None:
        # Names of one kind share 4,096 files. A collision only starts a new conversation, or puts upkeep off.
        kind, _, rest = name.partition(" ")
        file = f"{kind}-{sha256(rest.encode()).hexdigest()[:3]}"
        lock = FileLock(make_private_folder(self.folder / "locks") / file, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def scrub(self) -> None:
        """Remove deleted rows from the file's free space and from the write-ahead log."""
        if self._damage:
            raise self._damage
        with self.read() as connection:
            self._empty_log(connection)  # while a reader holds the log, each VACUUM would add a whole copy to it
            connection.exec_driver_sql("VACUUM")
            self._empty_log(connection)

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())

    def location(self) -> str:
        return f"{platform.node()} {self.path.resolve()}"

    def close(self) -> None:
        with ExitStack() as stack:
            # The last connection to close writes the log into the file, unless it is one that can only read.
            if self._damage and _has_wal(self.path):
                with suppress(sqlite3.Error):
                    reader = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)
                    stack.enter_context(closing(reader)).execute("PRAGMA schema_version")
            with self._observing:
                if self._observer:
                    self._observer.close()
                self._observer = None
            self._engine.dispose()

    def _empty_log(self, connection: Connection) -> None:
        wait = sqlite_connection.Wait(f"another program to stop reading {self.path}, to finish erasing")
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            if not wait.goes_on():
                hint = "The rows are gone. Close it, and the next start takes them out of the file."
                raise StoreError(f"Another program is still reading {self.path}.", hint)
        wait.succeed()

    def _create(self) -> None:
        """Create the file under another name and then rename it, so that an empty record always means damage."""
        new = self.path.with_suffix(".new")
        for leftover in self.folder.glob("record.*"):
            if leftover.name.startswith((new.name, f"{RECORD_FILE}-")):
                leftover.unlink()
        self._engine = _create_engine(new)
        try:
            self._migrate()
        finally:
            self.close()
        _turn_on_wal(new)
        change_files("create", self.path, lambda: new.replace(self.path))

    def _open(self) -> None:
        if not (size := self.path.stat().st_size):  # SQLite would take it for a new one, and delete its log
            raise self._damaged("the file is empty")
        if not (found := self._checked_format(self.path)):
            raise self._damaged("it lacks memorybot's tables")
        if size < _CHECKED_BYTES:
            self._check("quick_check")
        if found < len(MIGRATIONS):
            self._migrate()

    def _check(self, pragma: str) -> None:
        with self.read() as connection:
            if (verdict := connection.exec_driver_sql(f"PRAGMA {pragma}(1)").scalar_one()) != "ok":
                raise self._damaged(verdict.splitlines()[-1])

    def _damaged(self, cause: str) -> StoreError:
        """Mark the record as damaged, which stops all writes, and return the error to raise."""
        self._damage = StoreError(f"Cannot use {self.path}: {cause}.", _DAMAGED)
        return self._damage


def _empty_trash(trash: Path) -> None:
    if trash.is_symlink():  # the folder that a store was linked to is the user's own
        change_files("delete", trash, lambda: trash.unlink(missing_ok=True))
    elif trash.exists():
        delete_folder(trash)


def _has_wal(path: Path) -> bool:
    log = path.with_name(f"{path.name}-wal")
    return log.is_file() and log.stat().st_size > 0


def _create_engine(path: Path) -> Engine:
    # Even a reader creates files beside the record, unless it is told that nothing changes.
    options = "" if os.access(path.parent, os.W_OK) or _has_wal(path) else "?immutable=1"
    return create_engine(
        "sqlite://",
        creator=lambda: sqlite_connection.Connection(path, options),
        poolclass=QueuePool,
        max_overflow=-1,
        hide_parameters=True,
    )


def _turn_on_wal(path: Path) -> None:
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
    except sqlite3.Error as error:
        raise StoreError(f"Cannot write {path}: {error}.", "Check the disk and its free space.") from error
