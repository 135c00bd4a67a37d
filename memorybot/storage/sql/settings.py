"""Each user's settings, in the memory's record."""

import json
from typing import Any

from sqlalchemy import bindparam, select

from memorybot.storage.sql.database import Database
from memorybot.storage.sql.schema import settings

_VALUE = select(settings.c.value).where(settings.c.user == bindparam("user"), settings.c.key == bindparam("key"))
_PER_HOME_KEYS = ("store", "node_files")


def home_scoped_key(key: str, home: str) -> str:
    """The key under which a setting is stored. Homes that share a memory each have their own of a few."""
    return key + home if key in _PER_HOME_KEYS else key


class SettingsRecord:
    """Reads and writes each user's settings, as JSON values."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, user: str) -> dict[str, Any]:
        with self._database.read() as connection:
            rows = connection.execute(select(settings.c.key, settings.c.value).where(settings.c.user == user))
            return {key.removesuffix(self._database.home): json.loads(value) for key, value in rows}

    def get(self, user: str, key: str, default: Any) -> Any:
        with self._database.read() as connection:
            value = connection.scalar(_VALUE, {"user": user, "key": home_scoped_key(key, self._database.home)})
        return default if value is None else json.loads(value)

    def set(self, user: str, key: str, value: object) -> None:
        key = home_scoped_key(key, self._database.home)
        with self._database.write() as connection:
            connection.execute(settings.delete().where(settings.c.user == user, settings.c.key == key))
            connection.execute(settings.insert().values(user=user, key=key, value=json.dumps(value)))
