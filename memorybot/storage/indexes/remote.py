"""The base classes of indexes on a server: their names, their saved positions, and locking while they catch up."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from hashlib import sha256
from urllib.parse import urlsplit

from memorybot.errors import IndexDownError, SettingsError
from memorybot.storage.protocols import Batch, ChangeLog, Position
from memorybot.storage.sql.database import Database

POSITION_ID = 0  # the position is an entry of its own. Real ids start at 1
CONNECT_SECONDS = 2
READ_SECONDS = 10
WRITE_SECONDS = 30
_LOCK_WAIT_SECONDS = 15  # several batches of another process, unless that was suspended


class Server:
    """An index server's address, and the errors that name it."""

    http_port = 80  # for an http:// address that names none

    def __init__(self, product: str, variable: str, url: str) -> None:
        try:
            parts = urlsplit(url)
            self.address = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else self.http_port)
        except ValueError:
            parts = urlsplit("")
        if (
            parts.scheme not in ("http", "https")
            or not parts.hostname
            or "@" in parts.path + parts.query + parts.fragment
        ):
            raise SettingsError(f"{variable} is not a server's address.", "Write it like http://host:port.")
        self.label = f"{product} at {parts.netloc.rpartition('@')[2]}"
        self._variable = variable
        self._failure: tuple[IndexDownError, float] | None = None

    def error(self, cause: str) -> IndexDownError:
        return IndexDownError(f"{self.label} {cause}.", f"Check the server and {self._variable}.")

    @contextmanager
    def circuit_breaker(self) -> Iterator[None]:
        """Fail at once for five times as long as a slow failure took, so that a turn does not wait again and again."""
        start = time.monotonic()
        if self._failure and start < self._failure[1]:
            raise self._failure[0]
        try:
            yield
        except IndexDownError as error:
            lost = time.monotonic() - start
            self._failure = (error, time.monotonic() + 5 * lost) if lost > CONNECT_SECONDS / 2 else None
            raise


class RemoteIndex(ABC):
    """An index on a server. A subclass supplies the requests, and this class the order that makes them safe."""

    version = 0  # of what is indexed
    _server: Server

    def __init__(self, database: Database, kind: str) -> None:
        self._database = database
        self.kind = kind
        self.was_rebuilt = False
        self._prefix = f"memorybot_{database.meta('uuid').replace('-', '')}_"
        self.name = self._prefix + hashed_name(database.location())[:8]
        self._position: Position | None = None

    def catch_up(self, log: ChangeLog) -> Iterator[int]:
        head = log.head()
        if self._position == head or head.number == 0:
            return
        self._position = None
        while True:
            with self._write_lock():  # or a slow writer could bring back what a faster one has deleted
                position = self._saved_position()
                if not log.has_position(position):
                    self._drop(self.name)
                    position, self.was_rebuilt = None, True
                if batch := next(log.since(position), None):
                    self._apply(batch)
                    position = batch.position
                    self._save_position(json.dumps([self.version, *astuple(position)]))  # only after the data
            if batch:
                yield batch.position.number
            if not batch or position == log.head():
                break
        self._refresh()
        self._position = position

    def erase(self) -> None:
        """Drop the index, and any that the record left under another name when it was moved."""
        self._position = None
        with self._write_lock():
            self._drop_all_but("")

    def purge(self, log: ChangeLog) -> None:
        with self._write_lock():
            is_sound = log.has_position(self._saved_position())
            self._drop_all_but(self.name if is_sound else "")
        if is_sound:
            list(self.catch_up(log))
            self._compact()

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def _names(self) -> list[str]: ...

    @abstractmethod
    def _drop(self, name: str) -> None: ...

    @abstractmethod
    def _apply(self, batch: Batch) -> None: ...

    @abstractmethod
    def _read_position(self) -> str: ...

    @abstractmethod
    def _save_position(self, text: str) -> None: ...

    @abstractmethod
    def _refresh(self) -> None:
        """Make all that was applied visible to the next search."""

    @abstractmethod
    def _compact(self) -> None:
        """Have the server rewrite the files that hold deleted entries."""

    def _drop_all_but(self, kept: str) -> None:
        for name in self._names():
            if name.startswith(self._prefix) and name != kept:
                self._drop(name)

    def _saved_position(self) -> Position | None:
        version, *position = json.loads(self._read_position() or "[null]")
        return Position(*position) if version == self.version else None

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        """Hold the record's lock for this kind of index, since the server has none."""
        with self._server.circuit_breaker():
            deadline = time.monotonic() + _LOCK_WAIT_SECONDS
            while not (lock := self._database.lock(self.kind)):
                if time.monotonic() > deadline:
                    raise IndexDownError(f"Another memorybot holds on to an index of {self._server.label}.", "End it.")
                time.sleep(0.02)
        try:
            yield
        finally:
            lock.release()


def hashed_name(name: str) -> str:
    """Hash a user's or a store's name for a server, so that it is safe in any filter and reveals nothing."""
    return sha256(name.encode(errors="replace")).hexdigest()[:32]
