"""Conversations and their messages, in the memory's record."""

import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, func, select

from memorybot.stores.database import Database, in_batches, set_meta
from memorybot.stores.passages import delete_passages, replace_passages
from memorybot.stores.schema import conversations, messages, passages
from memorybot.types import Conversation, Message, Piece

Splitter = Callable[[Message, Message | None], Sequence[Piece]]  # a message, and the one before it

_SPLIT_BATCH = 200
_CURRENT = messages.c.status != "replaced"
_WITH_CONVERSATION = select(messages, conversations.c.name).join(
    conversations, conversations.c.id == messages.c.conversation_id
)


@dataclass(frozen=True)
class Said:
    """A message, and where it was said."""

    conversation: Conversation
    message: Message


class ConversationRecord:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, conversation: Conversation, new: Sequence[Message]) -> None:
        with self._database.write() as connection:
            append_messages(connection, conversation, new)

    def last_messages(self, conversation: Conversation, limit: int) -> list[Message]:
        query = _WITH_CONVERSATION.where(
            conversations.c.user == conversation.user, conversations.c.name == conversation.name, _CURRENT
        )
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(messages.c.id.desc()).limit(limit)).all()
        return [to_message(row) for row in reversed(rows)]

    def latest(self, user: str, store: str) -> tuple[Conversation, float] | None:
        """The user's last chat in a store, and the time of its last message."""
        query = (
            select(conversations.c.name, conversations.c.updated)
            .where(conversations.c.user == user, conversations.c.store == store, conversations.c.origin == "chat")
            .order_by(conversations.c.updated.desc(), conversations.c.id.desc())
        )
        with self._database.read() as connection:
            row = connection.execute(query.limit(1)).first()
        return (Conversation(row.name, user, store), row.updated) if row else None

    def fetch(self, ids: Collection[int]) -> dict[int, Said]:
        with self._database.read() as connection:
            return {
                row.id: Said(Conversation(row.name, row.user, row.store), to_message(row))
                for batch in in_batches(list(ids))
                for row in connection.execute(_WITH_CONVERSATION.where(messages.c.id.in_(batch), _CURRENT))
            }

    def size(self, user: str) -> tuple[int, int]:
        """How many conversations and messages the user has."""
        query = select(func.count(messages.c.conversation_id.distinct()), func.count()).where(messages.c.user == user)
        with self._database.read() as connection:
            conversation_count, message_count = connection.execute(query).one()
        return conversation_count, message_count

    def count_unsplit(self, version: int) -> int:
        with self._database.read() as connection:
            return connection.execute(select(func.count()).where(messages.c.split_version < version)).scalar_one()

    def split_some(self, version: int, split: Splitter) -> int:
        """Give passages to some messages that have none, or those of an older version. Returns how many."""
        with self._database.write() as connection:
            unsplit = select(messages).where(messages.c.split_version < version).limit(_SPLIT_BATCH)
            rows = connection.execute(unsplit).all()
            for row in rows:
                earlier = select(messages).where(
                    messages.c.conversation_id == row.conversation_id, messages.c.id < row.id, _CURRENT
                )
                before = connection.execute(earlier.order_by(messages.c.id.desc()).limit(1)).first()
                pieces = (
                    [] if row.status == "replaced" else split(to_message(row), to_message(before) if before else None)
                )
                replace_passages(connection, row.id, pieces, row.user, row.store)
            done = messages.c.id.in_([row.id for row in rows])
            connection.execute(messages.update().where(done).values(split_version=version))
        return len(rows)

    def erase_user(self, user: str) -> None:
        with self._database.write() as connection:
            delete_passages(connection, passages.c.user == user)
            for table in (messages, conversations):
                connection.execute(table.delete().where(table.c.user == user))
            begin_erasure(connection)


def begin_erasure(connection: Connection) -> None:
    """Void every index of the record, in every process, and note that the files still hold traces."""
    set_meta(connection, "erasure", uuid.uuid4().hex)
    set_meta(connection, "unscrubbed", "yes")


def append_messages(connection: Connection, conversation: Conversation, new: Sequence[Message]) -> None:
    """Add messages to a conversation, which begins to exist with its first."""
    owner = {"user": conversation.user, "store": conversation.store}
    this = (conversations.c.user == conversation.user) & (conversations.c.name == conversation.name)
    latest = {"updated": new[-1].time.timestamp(), "origin": new[-1].origin}
    if not connection.execute(conversations.update().where(this), latest).rowcount:
        connection.execute(conversations.insert(), {**owner, **latest, "name": conversation.name})
    conversation_id = connection.execute(select(conversations.c.id).where(this)).scalar_one()
    rows = [
        {
            "role": message.role,
            "speaker": message.speaker,
            "text": message.text,
            "time": message.time.isoformat(),
            "origin": message.origin,
            "status": message.status,
            "source_count": message.source_count,
        }
        for message in new
    ]
    connection.execute(messages.insert().values(conversation_id=conversation_id, split_version=0, **owner), rows)


def to_message(row: Row[*tuple[Any, ...]]) -> Message:
    time = datetime.fromisoformat(row.time)
    return Message(row.role, row.text, time, row.speaker, row.status, row.origin, row.source_count, row.id)
