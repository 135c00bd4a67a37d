"""Each user's settings, in the memory's record."""

import json
from typing import Any

from sqlalchemy import bindparam, select

from memorybot.storage.sql.database import Database
from memorybot.storage.sql.schema import settings

_ONE = select(settings.c.value).where(settings.c.user == bindparam("user"), settings.c.key == bindparam("key"))
_OF_ONE_HOME = ("store", "node_files")


def key_in_home(key: str, home: str) -> str:
    """Homes that share the memory share its settings, except for these."""
    return key + home if key in _OF_ONE_HOME else key


class SettingsRecord:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, user: str) -> dict[str, Any]:
        with self._database.read() as connection:
            rows = connection.execute(select(settings.c.key, settings.c.value).where(settings.c.user == user))
            return {key.removesuffix(self._database.home): json.loads(value) for key, value in rows}

    def get(self, user: str, key: str, default: Any) -> Any:
        with self._database.read() as connection:
            value = connection.scalar(_ONE, {"user": user, "key": key_in_home(key, self._database.home)})
        return default if value is None else json.loads(value)

    def set(self, user: str, key: str, value: object) -> None:
        key = key_in_home(key, self._database.home)
        with self._database.write() as connection:
            connection.execute(settings.delete().where(settings.c.user == user, settings.c.key == key))
            connection.execute(settings.insert().values(user=user, key=key, value=json.dumps(value)))
