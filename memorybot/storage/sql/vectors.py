"""The vectors in a record, and the change from one embedder to another."""

import uuid
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from memorybot.errors import StoreError
from memorybot.storage.protocols import Vectors
from memorybot.storage.sql.change_log import indexed_text, log_changes
from memorybot.storage.sql.database import NO_LIMIT, Database, get_meta, set_meta
from memorybot.storage.sql.schema import changes, passages
from memorybot.text import without_table_marks


class OtherEmbedderError(StoreError):
    """Vectors are of another embedder, or another size, than those of the record."""


class VectorRecord:
    """Reads and writes the vectors in use or, with `upcoming`, those that a reindex is making beside them."""

    def __init__(self, database: Database, *, upcoming: bool = False) -> None:
        self._database = database
        self._prefix = "next_" if upcoming else ""
        self._column = passages.c[f"{self._prefix}vector"]
        self._missing = select(passages.c.id).where(self._column.is_(None), passages.c.id > bindparam("after"))
        self._missing = self._missing.order_by(passages.c.id).limit(bindparam("limit"))

    def embedder(self) -> str:
        """The name of the embedder that made the vectors. Empty until there is one."""
        return self._database.meta(f"{self._prefix}embedder")

    def dimensions(self) -> int:
        return int(self._database.meta(f"{self._prefix}dimensions") or 0)

    def missing(self, limit: int | None = None, after: int = -1) -> list[int]:
        """The passages that lack a vector, in the order of their ids."""
        with self._database.read() as connection:
            values = {"limit": NO_LIMIT if limit is None else limit, "after": after}
            return list(connection.scalars(self._missing, values))

    def deferred(self) -> int:
        """The id up to which passages are embedded only when the user asks for it, or -1."""
        return int(self._database.meta("deferred") or -1)

    def defer(self, last: int) -> None:
        if last != self.deferred():
            self._database.set_meta("deferred", str(last))

    def texts(self, ids: Sequence[int]) -> dict[int, str]:
        """The text to embed, for those of the passages that still lack a vector."""
        query = select(passages.c.id, passages.c.context, passages.c.text)
        with self._database.read() as connection:
            rows = connection.execute(query.where(passages.c.id.in_(ids), self._column.is_(None)))
            return {row.id: indexed_text(row.context, without_table_marks(row.text)) for row in rows}

    def save(self, embedder: str, ids: Sequence[int], vectors: Vectors) -> None:
        with self._database.write() as connection:
            self.save_in(connection, embedder, ids, vectors)

    def save_in(self, connection: Connection, embedder: str, ids: Sequence[int], vectors: Vectors) -> None:
        """Save vectors within a transaction. The first ones fix the embedder, and any other is then refused."""
        name_key, size_key = f"{self._prefix}embedder", f"{self._prefix}dimensions"
        rows = [
            {"passage_id": id, self._column.name: vector.astype("<f4").tobytes()}
            for id, vector in zip(ids, vectors, strict=True)
        ]
        if not get_meta(connection, name_key):
            set_meta(connection, name_key, embedder)
            set_meta(connection, size_key, str(vectors.shape[1]))
        built_with = get_meta(connection, name_key), int(get_meta(connection, size_key))
        if built_with != (embedder, vectors.shape[1]):
            raise other_embedder(*built_with, embedder, vectors.shape[1])
        connection.execute(passages.update().where(passages.c.id == bindparam("passage_id")), rows)
        if not self._prefix:
            log_changes(connection, "vector", ids)


def discard_upcoming(database: Database) -> None:
    """Delete the vectors of an unfinished reindex."""
    with database.write() as connection:
        connection.execute(passages.update().where(passages.c.next_vector.is_not(None)).values(next_vector=None))
        set_meta(connection, "next_embedder", "")


def switch_to_upcoming(database: Database) -> None:
    """Put a reindex's vectors in use, in one transaction. A passage that came too late for one is embedded later."""
    with database.write() as connection:
        connection.execute(passages.update().values(vector=passages.c.next_vector, next_vector=None))
        for key in ("embedder", "dimensions"):
            set_meta(connection, key, get_meta(connection, f"next_{key}"))
            set_meta(connection, f"next_{key}", "")
        set_meta(connection, "deferred", "")
        set_meta(connection, "embedding_run", uuid.uuid4().hex)
        connection.execute(changes.delete().where(changes.c.feed == "vector"))
        log_changes(connection, "vector", connection.scalars(select(passages.c.id)).all())


def other_embedder(built_with: str, dimensions: int, given: str, given_dimensions: int) -> StoreError:
    """The error for vectors of another embedder than the record's."""
    return OtherEmbedderError(
        f"The stored vectors are from {built_with} ({dimensions} dimensions), but {given} gives {given_dimensions}.",
        "Run /reindex to embed everything again.",
    )
