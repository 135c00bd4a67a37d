"""Passages in the record: the part that documents and memory share."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, null, or_, select

from memorybot.storage.id_set import IdSet, runs_of
from memorybot.storage.protocols import Scope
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


_ALL = range(NO_LIMIT)  # positions
_OF_IDS = passages.c.id.in_(bindparam("ids", expanding=True))
_FETCH = select(*passages.c[StoredPassage._fields]).where(_OF_IDS)
_VECTORS = select(passages.c.id, passages.c.vector).where(_OF_IDS, passages.c.vector.is_not(None))
_OF_PARENT = passages.c.parent_id == bindparam("parent")
_IN_RANGE = and_(passages.c.position >= bindparam("start"), passages.c.position < bindparam("stop"))
_WITHOUT_VECTOR = select(*passages.c[StoredPassage._fields[:-1]], null())
_BETWEEN = _WITHOUT_VECTOR.where(_OF_PARENT, _IN_RANGE).order_by(passages.c.position)
_LAST_POSITION = select(func.max(passages.c.position)).where(_OF_PARENT)
_WITH_OWNER = select(*passages.c[(*StoredPassage._fields[:-1], "user", "store")])
_TEXTS = _WITH_OWNER.where(_OF_IDS)
_IDS = select(passages.c.id).where(passages.c.parent_id.in_(bindparam("parents", expanding=True)), _IN_RANGE)
_SPANS = _IDS.with_only_columns(
    passages.c.parent_id, func.min(passages.c.id), func.max(passages.c.id), func.count()
).group_by(passages.c.parent_id)
_OPENINGS = select(passages.c.parent_id, passages.c.text).where(
    passages.c.parent_id.in_(bindparam("parents", expanding=True)), passages.c.position == 0
)
_next = passages.alias()
_FOLLOWING = (
    select(passages.c.id, _next.c.location, _next.c.context)
    .join(_next, and_(_next.c.parent_id == passages.c.parent_id, _next.c.position == passages.c.position + 1))
    .where(_OF_IDS)
)
_BESIDE = (
    select(passages.c.id, passages.c.location, _next.c.location, _next.c.vector)
    .join(
        _next,
        and_(
            _next.c.parent_id == passages.c.parent_id,
            _next.c.position.between(
                passages.c.position - bindparam("reach"), passages.c.position + bindparam("reach")
            ),
            # Only where a page can have several headings are other locations worth fetching.
            or_(
                _next.c.location == passages.c.location,
                *(one.c.location.like("%, page %") for one in (_next, passages)),
            ),
        ),
    )
    .where(_OF_IDS, _next.c.vector.is_not(None))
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


def rename_passages(connection: Connection, parent_id: int, pieces: Sequence[Piece]) -> None:
    """Give the parent's passages the context and keywords of the pieces with the same text. They keep their vectors."""
    ids = defaultdict(list)
    last_first = select(*passages.c["id", "text"]).filter_by(parent_id=parent_id).order_by(passages.c.position.desc())
    for row in connection.execute(last_first):
        ids[row.text].append(row.id)
    same = {ids[piece.text].pop(): piece for piece in pieces if ids[piece.text]}
    if rows := [{"kept_id": id, "context": one.context, "keywords": one.keywords} for id, one in same.items()]:
        connection.execute(passages.update().where(passages.c.id == bindparam("kept_id")), rows)
        log_changes(connection, "text", list(same))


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
        self._runs_with_gaps: dict[int, tuple[tuple[int, int], list[range]]] = {}

    def count(self) -> int:
        with self.database.read() as connection:
            return connection.execute(select(func.count()).select_from(passages)).scalar_one()

    def texts(self) -> Iterator[tuple[int, str]]:
        """Each passage's parent and text."""
        with self.database.read() as connection:
            yield from (
                (row.parent_id, row.text) for row in connection.execute(select(*passages.c["parent_id", "text"]))
            )

    def sample(self, size: int) -> list[str]:
        """The texts of up to `size` passages, spread evenly over the ids."""
        from_id = select(*passages.c["id", "text"]).where(passages.c.id >= bindparam("id")).order_by(passages.c.id)
        with self.database.read() as connection:
            first, last = (connection.scalar(select(end(passages.c.id))) or 0 for end in (func.min, func.max))
            starts = range(first, last + 1, (last - first) // size + 1)
            rows = (connection.execute(from_id.limit(1), {"id": start}).first() for start in starts)
            return list({row.id: row.text for row in rows if row}.values())

    def fetch(self, ids: Collection[int]) -> list[StoredPassage]:
        with self.database.read() as connection:
            batches = (connection.execute(_FETCH, {"ids": batch}).all() for batch in in_batches(sorted(ids)))
            return [StoredPassage._make(row) for rows in batches for row in rows]

    def vectors(self, ids: Collection[int]) -> dict[int, bytes]:
        """The vectors of those passages that have one."""
        with self.database.read() as connection:
            batches = (connection.execute(_VECTORS, {"ids": batch}).all() for batch in in_batches(sorted(ids)))
            return {id: vector for rows in batches for id, vector in rows}

    def vectors_beside(self, ids: Collection[int], reach: int, page_of: Callable[[str], str]) -> dict[int, list[bytes]]:
        """For each passage, the vectors of those within reach of it whose location has its page, its own included."""
        found = defaultdict(list)
        with self.database.read() as connection:
            for batch in in_batches(sorted(ids)):
                for id, own, other, vector in connection.execute(_BESIDE, {"ids": batch, "reach": reach}).all():
                    if own == other or page_of(own) == page_of(other):
                        found[id].append(vector)
        return found

    def matching(self, holds: Callable[[str], bool], scope: Scope) -> list[StoredPassage]:
        """The scope's passages whose text passes a test. They come without their vectors."""
        with self.database.read() as connection:
            batches = (connection.execute(_TEXTS, {"ids": batch}) for batch in in_batches(sorted(scope.among or ())))
            return [
                StoredPassage(id, parent, position, location, context, text, None)
                for rows in ([connection.execute(_WITH_OWNER)] if scope.among is None else batches)
                for id, parent, position, location, context, text, user, store in rows
                if holds(text) and scope.allows(user, store)
            ]

    def openings(self, parents: Sequence[int]) -> dict[int, str]:
        """The text of each parent's first passage."""
        with self.database.read() as connection:
            return {row.parent_id: row.text for row in connection.execute(_OPENINGS, {"parents": parents})}

    def count_of(self, parent: int) -> int:
        with self.database.read() as connection:
            last = connection.scalar(_LAST_POSITION, {"parent": parent})
        return 0 if last is None else int(last) + 1

    def between(self, parent: int, start: int, stop: int) -> list[StoredPassage]:
        """A parent's passages from one position up to another, without their vectors."""
        with self.database.read() as connection:
            rows = connection.execute(_BETWEEN, {"parent": parent, "start": start, "stop": stop}).all()
        return list(map(StoredPassage._make, rows))

    def ids_of(self, parents: Collection[int], positions: range = _ALL) -> IdSet:
        return IdSet(chain.from_iterable(self.id_runs(parents, positions).values()))

    def id_runs(self, parents: Collection[int], positions: range = _ALL) -> dict[int, list[range]]:
        """The ids of each parent's passages. Where an edit has left gaps, they are read one by one and kept."""
        span = {"start": positions.start, "stop": positions.stop}
        runs = {}
        with self.database.read() as connection:
            for batch in in_batches(list(parents)):
                for parent, first, last, count in connection.execute(_SPANS, {"parents": batch, **span}).all():
                    state = last, count  # new ids are always higher, so any change to a parent's changes this
                    known = self._runs_with_gaps.get(parent) if positions == _ALL else None
                    if last - first < count:
                        runs[parent] = [range(first, last + 1)]
                    elif known and known[0] == state:
                        runs[parent] = known[1]
                    else:
                        runs[parent] = runs_of(connection.scalars(_IDS, {"parents": [parent], **span}).all())
                        if positions == _ALL:
                            self._runs_with_gaps[parent] = state, runs[parent]
        return runs

    def following(self, ids: Collection[int]) -> dict[int, tuple[str, str]]:
        """For each passage that is not its parent's last, the location and the context of the next."""
        with self.database.read() as connection:
            batches = (connection.execute(_FOLLOWING, {"ids": batch}).all() for batch in in_batches(list(ids)))
            return {id: (location, context) for rows in batches for id, location, context in rows}
