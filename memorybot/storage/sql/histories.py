"""The chat histories that a home follows."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from sqlalchemy import select

from memorybot.storage.sql.database import Database
from memorybot.storage.sql.schema import followed_histories


@dataclass(frozen=True)
class FollowedHistory:
    """A row of `followed_histories`."""

    path: Path
    store: str
    since: float
    seen: frozenset[str]


class HistoryRecord:
    """Reads and writes this home's part of `followed_histories`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[FollowedHistory]:
        query = select(*followed_histories.c["path", "store", "since", "seen"]).filter_by(home=self._database.home)
        with self._database.read() as connection:
            return [
                FollowedHistory(Path(os.fsdecode(unquote_to_bytes(path))), store, since, frozenset(seen.split()))
                for path, store, since, seen in connection.execute(query.order_by(followed_histories.c.path))
            ]

    def follow(self, path: Path, store: str, seen: Collection[str]) -> None:
        with self._database.write() as connection:
            connection.execute(followed_histories.delete().filter_by(**self._key(path)))
            row = {**self._key(path), "store": store, "since": 0, "seen": " ".join(seen)}
            connection.execute(followed_histories.insert(), row)

    def unfollow(self, path: Path) -> None:
        with self._database.write() as connection:
            connection.execute(followed_histories.delete().filter_by(**self._key(path)))

    def set_seen(self, path: Path, seen: Collection[str]) -> None:
        with self._database.write() as connection:
            connection.execute(followed_histories.update().filter_by(**self._key(path)).values(seen=" ".join(seen)))

    def _key(self, path: Path) -> dict[str, str]:
        return {"home": self._database.home, "path": quote(os.fsencode(path))}
