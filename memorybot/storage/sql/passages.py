"""Passages in the record: the part that documents and memory share."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, null, select

from memorybot.storage.sql.change_log import log_changes
from memorybot.storage.sql.database import NO_LIMIT, Database, in_batches
from memorybot.storage.sql.schema import passages
from memorybot.types import Piece


class StoredPassage(NamedTuple):
    """A row of the `passages` table. Its parent is a source or a message."""

    id: int
    parent_id: int
    position: int
    location: str
    context: str
    text: str
    vector: bytes | None


_FETCH = select(*passages.c[StoredPassage._fields]).where(passages.c.id.in_(bindparam("ids", expanding=True)))
_OF_PARENT = passages.c.parent_id == bindparam("parent")
_IN_RANGE = and_(passages.c.position >= bindparam("start"), passages.c.position < bindparam("stop"))
_WITHOUT_VECTOR = select(*passages.c[StoredPassage._fields[:-1]], null())
_BETWEEN = _WITHOUT_VECTOR.where(_OF_PARENT, _IN_RANGE).order_by(passages.c.position)
_LAST_POSITION = select(func.max(passages.c.position)).where(_OF_PARENT)
_IDS = select(passages.c.id).where(passages.c.parent_id.in_(bindparam("parents", expanding=True)), _IN_RANGE)
_next = passages.alias()
_FOLLOWING = (
    select(passages.c.id, _next.c.location, _next.c.context)
    .join(_next, and_(_next.c.parent_id == passages.c.parent_id, _next.c.position == passages.c.position + 1))
    .where(passages.c.id.in_(bindparam("ids", expanding=True)))
)


def replace_passages(
    connection: Connection, parent_id: int, pieces: Sequence[Piece], user: str = "", store: str = ""
) -> None:
    """Make `pieces` the parent's passages. One whose text is unchanged keeps its row, and so its vector."""
    of_parent = passages.c.parent_id == parent_id
    old_ids = defaultdict(list)
    for row in connection.execute(select(*passages.c["id", "keywords", "context", "text"]).where(of_parent)):
        old_ids[row.keywords, row.context, row.text].append(row.id)
    last_old_id = max((id for ids in old_ids.values() for id in ids), default=0)

    for batch in in_batches(range(len(pieces))):
        moved, new = [], []
        for position in batch:
            piece = pieces[position]
            place = {"position": position, "location": piece.location}
            if same := old_ids.get((piece.keywords, piece.context, piece.text)):
                moved.append({"kept_id": same.pop(), **place})
            else:
                new.append({"text": piece.text, "context": piece.context, "keywords": piece.keywords, **place})
        if moved:
            connection.execute(passages.update().where(passages.c.id == bindparam("kept_id")), moved)
        if new:
            connection.execute(passages.insert().values(parent_id=parent_id, user=user, store=store), new)

    added = connection.scalars(select(passages.c.id).where(of_parent, passages.c.id > last_old_id)).all()
    log_changes(connection, "text", added)
    for gone in in_batches([id for ids in old_ids.values() for id in ids]):
        delete_passages(connection, passages.c.id.in_(gone))


def delete_passages(connection: Connection, condition: ColumnElement[bool]) -> None:
    """Delete passages, and log that for both indexes."""
    ids = connection.scalars(select(passages.c.id).where(condition)).all()
    connection.execute(passages.delete().where(condition))
    log_changes(connection, "text", ids)
    log_changes(connection, "vector", ids)


class PassageRecord:
    """Reads a record's passages."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def count(self) -> int:
        with self.database.read() as connection:
            return connection.execute(select(func.count()).select_from(passages)).scalar_one()

    def texts(self) -> Iterator[tuple[int, str]]:
        """Each passage's parent and text."""
        with self.database.read() as connection:
            yield from (
                (row.parent_id, row.text) for row in connection.execute(select(*passages.c["parent_id", "text"]))
            )

    def fetch(self, ids: Collection[int]) -> list[StoredPassage]:
        with self.database.read() as connection:
            batches = (connection.execute(_FETCH, {"ids": batch}).all() for batch in in_batches(sorted(ids)))
            return [StoredPassage._make(row) for rows in batches for row in rows]

    def matching(self, holds: Callable[[str], bool], ids: Collection[int] | None) -> list[StoredPassage]:
        """Those of the passages, or of all, whose text passes a test. They come without their vectors."""
        queries = [_WITHOUT_VECTOR.where(passages.c.id.in_(batch)) for batch in in_batches(sorted(ids or ()))]
        with self.database.read() as connection:
            results = map(connection.execute, [_WITHOUT_VECTOR] if ids is None else queries)
            return [StoredPassage._make(row) for rows in results for row in rows if holds(row.text)]

    def count_of(self, parent: int) -> int:
        with self.database.read() as connection:
            last = connection.scalar(_LAST_POSITION, {"parent": parent})
        return 0 if last is None else int(last) + 1

    def between(self, parent: int, start: int, stop: int) -> list[StoredPassage]:
        """A parent's passages from one position up to another, without their vectors."""
        with self.database.read() as connection:
            rows = connection.execute(_BETWEEN, {"parent": parent, "start": start, "stop": stop}).all()
        return list(map(StoredPassage._make, rows))

    def ids_of(self, parents: Collection[int], positions: range = range(NO_LIMIT)) -> frozenset[int]:
        span = {"start": positions.start, "stop": positions.stop}
        with self.database.read() as connection:
            batches = (connection.scalars(_IDS, {"parents": one, **span}).all() for one in in_batches(list(parents)))
            return frozenset(id for batch in batches for id in batch)

    def following(self, ids: Collection[int]) -> dict[int, tuple[str, str]]:
        """For each passage that is not its parent's last, the location and the context of the next."""
        with self.database.read() as connection:
            batches = (connection.execute(_FOLLOWING, {"ids": batch}).all() for batch in in_batches(list(ids)))
            return {id: (location, context) for rows in batches for id, location, context in rows}
