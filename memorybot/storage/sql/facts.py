"""Facts about each user, with all their earlier values, in the memory's record."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, fields, replace
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, bindparam, select

from memorybot.storage.sql.database import Database, get_meta, in_batches
from memorybot.storage.sql.schema import facts, messages
from memorybot.storage.sql.tombstones import Tombstones, fact_key, fact_keys
from memorybot.types import Fact

_OF_USER = facts.c.user == bindparam("user")
_IDS = select(facts.c.id).where(_OF_USER)
_STATES = select(*facts.c["id", "key", "time", "sort_time", "standing", "is_pending"]).where(_OF_USER)
_FACTS = select(*facts.c[tuple(field.name for field in fields(Fact))]).where(_OF_USER)


class FactRecord:
    """Reads and writes facts. A fact's wording never changes: an edit is a new row."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def ids(self, user: str) -> frozenset[int]:
        with self._database.read() as connection:
            return frozenset(connection.scalars(_IDS, {"user": user}))

    def state(self, user: str) -> frozenset[object]:
        """A value that differs after any change to a user's facts, so that it can key a cache."""
        with self._database.read() as connection:
            return frozenset(map(tuple, connection.execute(_STATES, {"user": user})))

    def pending(self, user: str) -> list[Fact]:
        """The remembered lines that upkeep has yet to judge, oldest first."""
        with self._database.read() as connection:
            return read_facts(connection, user, facts.c.is_pending)

    def all(self, user: str) -> list[Fact]:
        with self._database.read() as connection:
            return read_facts(connection, user)

    def change(self, user: str, *, add: Sequence[Fact] = (), delete: Collection[int] = ()) -> None:
        with self._database.write() as connection:
            delete_facts(connection, user, delete)
            add_facts(connection, user, add)

    def revise(self, user: str, before: Sequence[Fact], after: Sequence[Fact], erasure: str | None = None) -> bool:
        """Save the facts that differ, under their ids. Returns False if there was an erasure since `erasure`."""
        old = {fact.id: fact for fact in before}
        with self._database.write() as connection:
            if erasure not in (None, get_meta(connection, "erasure")):
                return False
            for fact in after:
                if fact != (was := old[fact.id]):
                    values = _row(user, fact)
                    if (fact.subject, fact.topics) != (was.subject, was.topics):
                        values |= {"embedder": "", "vectors": None}
                    connection.execute(facts.update().where(facts.c.user == user, facts.c.id == fact.id).values(values))
        return True

    def merge(self, user: str, imported: Sequence[Fact]) -> int:
        """Add the imported facts that are neither there nor forgotten. Returns how many."""
        with self._database.write() as connection:
            held = {key for fact in read_facts(connection, user) for key in fact_keys(fact)}
            forgotten = Tombstones(connection, user)
            new = {key: fact for fact in imported if (key := fact_key(fact)) not in held and not forgotten.has(key)}
            add_facts(connection, user, list(new.values()))
        return len(new)

    def vectors(self, user: str, embedder: str) -> dict[int, bytes]:
        query = select(facts.c.id, facts.c.vectors).where(facts.c.user == user, facts.c.embedder == embedder)
        with self._database.read() as connection:
            return {row.id: row.vectors for row in connection.execute(query)}

    def clear_vectors(self) -> None:
        with self._database.write() as connection:
            connection.execute(facts.update().values(embedder="", vectors=None))

    def save_vectors(self, embedder: str, vectors: Mapping[int, bytes]) -> None:
        rows = [{"fact_id": id, "vectors": data, "embedder": embedder} for id, data in vectors.items()]
        with self._database.write() as connection:
            connection.execute(facts.update().where(facts.c.id == bindparam("fact_id")), rows)


def read_facts(connection: Connection, user: str, *conditions: ColumnElement[bool]) -> list[Fact]:
    """A user's facts, oldest first by the time at which each was said."""
    rows = connection.execute(_FACTS.where(*conditions), {"user": user}).mappings()
    found = [Fact(**{**row, "time": datetime.fromisoformat(row["time"])}) for row in rows]
    return sorted(found, key=lambda fact: (fact.order, fact.id))


def add_facts(connection: Connection, user: str, new: Sequence[Fact]) -> None:
    for fact in new:
        row = {**_row(user, fact), "embedder": ""}
        if fact.message_id:  # the clock may have been set back since that message was read
            source = select(messages.c.sort_time).filter_by(id=fact.message_id, time=row["time"])
            row["sort_time"] = connection.scalar(source) or fact.sort_time
        connection.execute(facts.insert(), row)


def _row(user: str, fact: Fact) -> dict[str, object]:
    values = {**asdict(fact), "user": user, "time": fact.time.isoformat()}
    del values["id"]
    return values


def delete_facts(connection: Connection, user: str, ids: Collection[int]) -> None:
    for batch in in_batches(list(ids)):
        connection.execute(facts.delete().where(facts.c.user == user, facts.c.id.in_(batch)))


def move_facts(connection: Connection, old_store: str, new_store: str) -> None:
    """Move facts to another store, as new rows, since a cache may hold the old ones."""
    for user in connection.scalars(select(facts.c.user).where(facts.c.store == old_store).distinct()).all():
        moved = [fact for fact in read_facts(connection, user) if fact.store == old_store]
        add_facts(connection, user, [replace(fact, store=new_store) for fact in moved])
    connection.execute(facts.delete().where(facts.c.store == old_store))
