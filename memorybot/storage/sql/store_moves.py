"""The renames and deletions of stores, in the memory's record, by which other processes follow them."""

import json
from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy import Connection, select, union

from memorybot.storage.sql.database import Database, get_meta, set_meta
from memorybot.storage.sql.schema import conversations, facts, followed_histories, notes, settings

_MOVES = "store_moves"  # JSON: each old name with its new one, which is empty for a deletion
_ENDED = "ended:"


class Followed(NamedTuple):
    """What has become of a store."""

    name: str
    seen: int  # how many moves that takes into account
    is_deleted: bool


class StoreMoves:
    """Keeps the list of moves, and the settings that name a store."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.at_start = self.count()

    def count(self) -> int:
        with self._database.read() as connection:
            return len(_moves(connection))

    def follow(self, name: str, seen: int | None = None) -> Followed:
        """Follow the store that had this name after `seen` moves or, by default, when the memory was opened."""
        with self._database.read() as connection:
            moves = _moves(connection)
        for old, new in moves[self.at_start if seen is None else seen :]:
            if old.casefold() == name.casefold():
                if not new:
                    return Followed(old, len(moves), True)
                name = new
        return Followed(name, len(moves), False)

    def extend_walls(self, old: str, new: str) -> None:
        """Make the new name private for every user for whom the old one is."""
        with self._database.write() as connection:
            _change_private(connection, lambda names: names | {new} if old in names else names)

    def add(self, old: str, new: str = "") -> None:
        """Record a rename or, without a new name, a deletion. The next start of each home goes by it too."""
        with self._database.write() as connection:
            set_meta(connection, _MOVES, json.dumps([*_moves(connection), [old, new]]))
            _move_settings(connection, old, new)

    def names(self) -> set[str]:
        """Every store's name that the record holds, also of those that are gone."""
        stores = union(*(select(table.c.store) for table in (conversations, facts, notes, followed_histories)))
        with self._database.read() as connection:
            names = {*connection.scalars(stores), *(name for move in _moves(connection) for name in move)}
            for key, value in connection.execute(select(settings.c.key, settings.c.value)):
                if key == "private":
                    names.update(json.loads(value))
                elif key.startswith(_ENDED):
                    names.add(key.removeprefix(_ENDED))
        return names - {""}

    def replace_name(self, old: str, new: str) -> None:
        """Take a former store's name out of the moves and the settings."""
        with self._database.write() as connection:
            moves = [[new if name == old else name for name in move] for move in _moves(connection)]
            set_meta(connection, _MOVES, json.dumps(moves))
            _move_settings(connection, old, "")
            _change_private(connection, lambda names: names - {old})


def _moves(connection: Connection) -> list[list[str]]:
    return list(json.loads(get_meta(connection, _MOVES) or "[]"))


def _move_settings(connection: Connection, old: str, new: str) -> None:
    """Point the last used store and the mark of /new at the new name, or drop them if there is none."""
    last_used = settings.update().where(settings.c.key.startswith("store"), settings.c.value == json.dumps(old))
    connection.execute(last_used.values(value=json.dumps(new)))
    connection.execute(settings.delete().filter_by(key=_ENDED + (new or old)))
    connection.execute(settings.update().filter_by(key=_ENDED + old).values(key=_ENDED + new))


def _change_private(connection: Connection, change: Callable[[set[str]], set[str]]) -> None:
    for user, value in connection.execute(select(*settings.c["user", "value"]).filter_by(key="private")).all():
        names = json.dumps(sorted(change(set(json.loads(value)))))
        connection.execute(settings.update().filter_by(user=user, key="private").values(value=names))
