"""The change log, from which indexes catch up. It holds ids, never text."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Literal

from sqlalchemy import Connection, and_, or_, select

from memorybot.storage.protocols import Batch, Entry, Position
from memorybot.storage.sql.database import Database
from memorybot.storage.sql.schema import changes, counters, meta, passages

LogName = Literal["text", "vector"]

_BATCH_SIZE = 900
# A change to one of these in the record voids the log's indexes.
_IDENTITY = {"text": ("uuid",), "vector": ("uuid", "embedder", "embedding_run")}


def log_changes(connection: Connection, log: LogName, ids: Sequence[int]) -> None:
    """Append the ids of passages that were added, changed or deleted to a log."""
    if not ids:
        return
    counter = counters.c.feed == log
    connection.execute(counters.update().where(counter).values(number=counters.c.number + len(ids)))
    last = connection.execute(select(counters.c.number).where(counter)).scalar_one()
    stamp = secrets.randbits(31)
    numbered = enumerate(ids, start=last - len(ids) + 1)
    connection.execute(
        changes.insert(), [{"feed": log, "number": n, "passage_id": id, "stamp": stamp} for n, id in numbered]
    )


def indexed_text(*parts: str) -> str:
    """Join a passage's parts into the text that is indexed or embedded."""
    return "\n".join(filter(None, parts))


class SqlChangeLog:
    """One of a record's two change logs: of the passages' text, or of their vectors."""

    def __init__(self, database: Database, name: LogName) -> None:
        self._database = database
        self._name = name
        self._changes = select(changes.c.number, changes.c.stamp, changes.c.passage_id).where(changes.c.feed == name)
        last = select(counters.c.number).where(counters.c.feed == name).scalar_subquery()
        at_last = and_(changes.c.feed == name, changes.c.number == last)
        self._head = select(meta.c.value, changes.c.number, changes.c.stamp).outerjoin_from(meta, changes, at_last)
        self._head = self._head.where(or_(*(meta.c.key == key for key in _IDENTITY[name]))).order_by(meta.c.key)

    def head(self) -> Position:
        with self._database.read() as connection:
            rows = connection.execute(self._head).all()
        return Position("/".join(row.value for row in rows), rows[0].number or 0, rows[0].stamp or 0)

    def erasure(self) -> str:
        return self._database.meta("erasure")

    def has_position(self, position: Position | None) -> bool:
        if position is None or position.identity != self.head().identity:
            return False
        with self._database.read() as connection:
            change = connection.execute(self._changes.where(changes.c.number == position.number)).first()
        return change is not None and change.stamp == position.stamp

    def since(self, position: Position | None) -> Iterator[Batch]:
        position = position or Position(self.head().identity)
        while True:
            later = self._changes.where(changes.c.number > position.number).order_by(changes.c.number)
            with self._database.read() as connection:
                rows = connection.execute(later.limit(_BATCH_SIZE)).all()
                ids = list({row.passage_id for row in rows})
                entries = self._entries(connection, ids)
            if not rows:
                return
            position = Position(position.identity, rows[-1].number, rows[-1].stamp)
            yield Batch(ids, entries, position)

    def _entries(self, connection: Connection, ids: Sequence[int]) -> list[Entry]:
        """Read the passages as they are now, which makes replaying a change twice harmless."""
        query = select(passages.c.id, passages.c.user, passages.c.store).where(passages.c.id.in_(ids))
        if self._name == "text":
            rows = connection.execute(query.add_columns(*passages.c["keywords", "context", "text"]))
            return [Entry(row.id, row.user, row.store, text=indexed_text(*row[-3:])) for row in rows]
        rows = connection.execute(query.add_columns(passages.c.vector).where(passages.c.vector.is_not(None)))
        return [Entry(row.id, row.user, row.store, vector=row.vector) for row in rows]
