"""The imported messages that /learn has yet to read."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, func, select

from memorybot.storage.sql.conversations import to_message
from memorybot.storage.sql.database import Database, get_meta
from memorybot.storage.sql.facts import add_facts
from memorybot.storage.sql.schema import messages
from memorybot.types import Fact, Message

# An import stores is_read as 1, which keeps upkeep away.
_LEARNT = 2
_UNLEARNT = and_(
    messages.c.origin == "import",
    messages.c.role == "user",
    messages.c.is_read != _LEARNT,
    messages.c.status != "replaced",
)


@dataclass(frozen=True)
class Batch:
    """Messages of one store that are read in one request."""

    store: str
    messages: Sequence[Message]


class ImportRecord:
    """Tracks which of a user's imported messages have been read for facts."""

    def __init__(self, database: Database, user: str) -> None:
        self._database = database
        self._user = user
        self._unlearnt = and_(_UNLEARNT, messages.c.user == user)

    def count_unlearnt(self) -> int:
        with self._database.read() as connection:
            return connection.execute(select(func.count()).where(self._unlearnt)).scalar_one()

    def unlearnt(self) -> list[tuple[str, Message]]:
        """The user's own messages, each with its store, in the order in which they were said."""
        with self._database.read() as connection:
            found = [(row.store, to_message(row)) for row in connection.execute(select(messages).where(self._unlearnt))]
        return sorted(found, key=lambda one: (one[1].order, one[1].id))  # SQL would sort the times as text

    def still_unlearnt(self, batch: Batch) -> Batch:
        """The batch without what has been erased, moved or read since it was planned."""
        with self._database.read() as connection:
            ids = set(connection.scalars(select(messages.c.id).where(self._is_in(batch))))
        return Batch(batch.store, [message for message in batch.messages if message.id in ids])

    def mark_learnt(self, batch: Batch, facts: Sequence[Fact], erasure: str) -> bool:
        """Save the facts together with the progress, unless something was erased or renamed since `erasure`."""
        with self._database.write() as connection:
            count = connection.scalar(select(func.count()).where(self._is_in(batch)))
            if get_meta(connection, "erasure") != erasure or count != len(batch.messages):
                return False
            connection.execute(messages.update().where(self._is_in(batch)).values(is_read=_LEARNT))
            add_facts(connection, self._user, facts)
        return True

    def _is_in(self, batch: Batch) -> ColumnElement[bool]:
        ids = [message.id for message in batch.messages]
        return and_(self._unlearnt, messages.c.store == batch.store, messages.c.id.in_(ids))
