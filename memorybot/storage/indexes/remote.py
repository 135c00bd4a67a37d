"""What indexes on a server have in common: their name, their position, and taking turns to catch up."""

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
_TURN_SECONDS = 15  # several batches of another process, unless that was suspended


class Server:
    """After a failure that took time, it is left alone for five times as long: a turn does not wait again and again."""

    def __init__(self, product: str, variable: str, url: str) -> None:
        try:
            parts = urlsplit(url)
            self.address = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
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
    def trying(self) -> Iterator[None]:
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
    version = 0  # of what is indexed
    _server: Server

    def __init__(self, database: Database, kind: str) -> None:
        self._database = database
        self.kind = kind
        self.was_rebuilt = False
        self._prefix = f"memorybot_{database.meta('uuid').replace('-', '')}_"
        self.name = self._prefix + token(database.whereabouts())[:8]
        self._position: Position | None = None

    def catch_up(self, feed: ChangeLog) -> Iterator[int]:
        head = feed.head()
        if self._position == head or head.number == 0:
            return
        self._position = None
        while True:
            with self._turn():  # or a slow writer could bring back what a faster one has deleted
                position = self._saved_position()
                if not feed.passed(position):
                    self._drop(self.name)
                    position, self.was_rebuilt = None, True
                if batch := next(feed.since(position), None):
                    self._apply(batch)
                    position = batch.position
                    self._save_position(json.dumps([self.version, *astuple(position)]))  # only after the data
            if batch:
                yield batch.position.number
            if not batch or position == feed.head():
                break
        self._publish()
        self._position = position

    def erase(self) -> None:
        """Also what the record left behind under another name, when it was moved."""
        self._position = None
        with self._turn():
            for name in self._names():
                if name.startswith(self._prefix):
                    self._drop(name)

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
    def _publish(self) -> None:
        """Make all that was applied visible to the next search."""

    def _saved_position(self) -> Position | None:
        version, *position = json.loads(self._read_position() or "[null]")
        return Position(*position) if version == self.version else None

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._server.trying():
            deadline = time.monotonic() + _TURN_SECONDS
            while not (lock := self._database.lock(self.kind)):
                if time.monotonic() > deadline:
                    raise IndexDownError(f"Another memorybot holds on to an index of {self._server.label}.", "End it.")
                time.sleep(0.02)
        try:
            yield
        finally:
            lock.release()


def token(name: str) -> str:
    """A user's or a store's name as the server sees it: safe in any filter, and telling nothing."""
    return sha256(name.encode(errors="replace")).hexdigest()[:32]
