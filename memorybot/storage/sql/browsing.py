"""Queries for looking through past conversations by period, by side, or around one message."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, and_, func, select

from memorybot.storage.protocols import Scope
from memorybot.storage.sql.conversations import to_message
from memorybot.storage.sql.database import Database
from memorybot.storage.sql.schema import messages, passages
from memorybot.types import Message, Role

_WITH_FIRST_PASSAGE = select(messages, passages.c.id.label("passage_id")).join(
    passages, and_(passages.c.parent_id == messages.c.id, passages.c.position == 0)
)


@dataclass(frozen=True)
class MessageFilter:
    """The days are inclusive, and by each message's own local date."""

    since: date | None = None
    until: date | None = None
    role: Role | None = None

    def has_day(self, day: date) -> bool:
        return (self.since or date.min) <= day <= (self.until or date.max)


class ConversationSpan(NamedTuple):
    """What a conversation has within a filter."""

    id: int
    messages: int
    last_day: str


class MessageBrowser:
    """A message comes with the id of its first passage, which is what an excerpt is known by."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def passage_ids(self, scope: Scope, wanted: MessageFilter) -> frozenset[int]:
        query = select(passages.c.id).join(messages, passages.c.parent_id == messages.c.id)
        with self._database.read() as connection:
            return frozenset(connection.scalars(query.where(*_conditions(scope, wanted))).all())

    def conversations(self, scope: Scope, wanted: MessageFilter) -> list[ConversationSpan]:
        """Those that have such messages, the latest first."""
        last = func.max(messages.c.time)
        query = select(messages.c.conversation_id, func.count(), last).where(*_conditions(scope, wanted))
        with self._database.read() as connection:
            rows = connection.execute(query.group_by(messages.c.conversation_id).order_by(last.desc()))
            return [ConversationSpan(id, count, time[:10]) for id, count, time in rows]

    def first_messages(
        self, conversation: int, scope: Scope, wanted: MessageFilter, limit: int
    ) -> list[tuple[int, Message]]:
        """A conversation's first such messages, and the user's before any others: they say what it is about."""
        query = _WITH_FIRST_PASSAGE.where(messages.c.conversation_id == conversation, *_conditions(scope, wanted))
        return self._messages(query.order_by(messages.c.role != "user", messages.c.position).limit(limit))

    def around(self, passage_id: int, scope: Scope, reach: int) -> list[tuple[int, Message]]:
        """A passage's message and those within reach of it, the nearest first. None that the scope hides."""
        visible = _conditions(scope, MessageFilter())
        of_passage = select(*messages.c["conversation_id", "position"]).join(
            passages, passages.c.parent_id == messages.c.id
        )
        with self._database.read() as connection:
            centre = connection.execute(of_passage.where(passages.c.id == passage_id, *visible)).first()
        if centre is None:
            return []
        distance = func.abs(messages.c.position - centre.position)
        query = _WITH_FIRST_PASSAGE.where(messages.c.conversation_id == centre.conversation_id, distance <= reach)
        return self._messages(query.where(*visible).order_by(distance, messages.c.position))

    def _messages(self, query: Select[*tuple[object, ...]]) -> list[tuple[int, Message]]:
        with self._database.read() as connection:
            return [(row.passage_id, to_message(row)) for row in connection.execute(query)]


def _conditions(scope: Scope, wanted: MessageFilter) -> Sequence[ColumnElement[bool]]:
    conditions = [messages.c.user == scope.user, messages.c.status != "replaced"]
    conditions.append(messages.c.store.not_in(scope.hidden_stores))
    if wanted.since:
        conditions.append(messages.c.time >= str(wanted.since))
    if wanted.until and wanted.until < date.max:
        conditions.append(messages.c.time < str(wanted.until + timedelta(1)))
    if wanted.role:
        conditions.append(messages.c.role == wanted.role)
    return conditions
