"""Hashes of what was forgotten, so that importing a file again does not bring it back."""

from collections import Counter
from collections.abc import Iterable
from hashlib import sha256

from sqlalchemy import Connection, select

from memorybot.storage.sql.database import get_meta
from memorybot.storage.sql.schema import tombstones
from memorybot.types import Fact, Message


class Tombstones:
    """One user's salted hashes of forgotten messages, facts, titles and projects."""

    def __init__(self, connection: Connection, user: str) -> None:
        self._connection = connection
        self._user = user
        self._salts = [get_meta(connection, "uuid"), *get_meta(connection, "salts").split()]  # then those copied in
        self._unused = Counter(connection.scalars(select(tombstones.c.hash).where(tombstones.c.user == user)))

    def add(self, keys: Iterable[object]) -> None:
        if rows := [{"user": self._user, "hash": self._hash(key)} for key in keys]:
            self._connection.execute(tombstones.insert(), rows)

    def has(self, key: object) -> bool:
        return bool(self._find(key))

    def use(self, key: object) -> bool:
        """Whether a tombstone matches, using it up. A message with no date may have twins that were not forgotten."""
        if found := self._find(key):
            self._unused[found] -= 1
        return bool(found)

    def anonymous_name(self, name: str) -> str:
        """The name that replaces a conversation's title when that held forgotten words."""
        return f"untitled-{(self._find(name) or self._hash(name))[:8]}"

    def _find(self, key: object) -> str:
        hashes = (self._hash(key, salt) for salt in self._salts if self._unused)
        return next((one for one in hashes if self._unused[one] > 0), "")

    def _hash(self, key: object, salt: str = "") -> str:
        return sha256(f"{salt or self._salts[0]}{key!a}".encode()).hexdigest()


def message_key(message: Message, *, is_dated: bool) -> object:
    """What identifies a message in a tombstone."""
    return message.role, message.text.strip(), message.time.timestamp() if is_dated else None


def project_key(project: str) -> object:
    """What identifies a conversation's project in a tombstone."""
    return "project", project


def fact_key(fact: Fact) -> object:
    """What identifies a fact, in a tombstone or in another record."""
    return fact.subject, fact.value, fact.time.timestamp()


def fact_keys(fact: Fact) -> set[object]:
    """That, and what identified a remembered line before upkeep gave it a subject: an export may hold it so."""
    return {fact_key(fact), ("", fact.value, fact.time.timestamp())}
