"""Conversations and their messages, in the memory's record."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, bindparam, func, select

from memorybot.storage.sql.change_log import log_changes
from memorybot.storage.sql.database import Database, set_meta
from memorybot.storage.sql.facts import move_facts
from memorybot.storage.sql.passages import delete_passages, replace_passages
from memorybot.storage.sql.schema import conversations, facts, followed_histories, messages, notes, passages
from memorybot.types import OWNER, Conversation, ConversationOrigin, Message, Piece

Splitter = Callable[[Message, Message | None, ConversationOrigin], Sequence[Piece]]  # the second is the one before

_SPLIT_BATCH = 200
_CURRENT = messages.c.status != "replaced"
_ORIGIN = conversations.c["program", "project"]
_WITH_CONVERSATION = select(messages, conversations.c.name, *_ORIGIN).join(
    conversations, conversations.c.id == messages.c.conversation_id
)
# Every turn waits for these two, and building a statement takes longer than running it.
_LAST_MESSAGES = (
    _WITH_CONVERSATION.where(
        *(conversations.c[name] == bindparam(name) for name in ("name", "user", "store")), _CURRENT
    )
    .order_by(messages.c.position.desc())
    .limit(bindparam("limit"))
)
_LAST_ANSWERED = _LAST_MESSAGES.where(messages.c.status != "unanswered")
_COUNT_UNSPLIT = select(func.count()).where(messages.c.split_version < bindparam("version"))


@dataclass(frozen=True)
class ConversationMessage:
    """A message with the conversation that it is in."""

    conversation: Conversation
    message: Message
    origin: ConversationOrigin


class ListedConversation(NamedTuple):
    conversation: Conversation
    updated: datetime  # the time of its last message
    opening: str  # the start of its first
    origin: ConversationOrigin


class ConversationRecord:
    """Reads and writes conversations and their messages."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, conversation: Conversation, new: Sequence[Message]) -> None:
        with self._database.write() as connection:
            append_messages(connection, conversation, new)

    def has(self, conversation: Conversation, message: Message) -> bool:
        same = select(messages.c.id).filter_by(user=conversation.user, time=message.time.isoformat(), text=message.text)
        with self._database.read() as connection:
            return connection.scalar(same.limit(1)) is not None

    def has_id(self, message_id: int) -> bool:
        with self._database.read() as connection:
            return connection.scalar(select(messages.c.id).filter_by(id=message_id)) is not None

    def add_exchange(self, conversation: Conversation, question: Message, answer: Message, *, once: bool) -> None:
        """Add a question and its answer, or the answer alone if the question waits for it at the conversation's end.

        With `once`, an exchange that is there already is not added.
        """
        same = messages.c.time == question.time.isoformat(), messages.c.text == question.text
        with self._database.write() as connection:
            stored = connection.execute(_WITH_CONVERSATION.where(messages.c.user == conversation.user, *same)).all()
            if once and any(row.status != "unanswered" for row in stored):
                return
            last = connection.execute(_LAST_MESSAGES, {**asdict(conversation), "limit": 1}).first() if stored else None
            if last and last.status == "unanswered" and last.id in {row.id for row in stored}:
                is_read = last.is_read if last.origin == "import" else 0
                connection.execute(messages.update().filter_by(id=last.id).values(status="whole", is_read=is_read))
                append_messages(connection, conversation, [answer])
            else:
                append_messages(connection, conversation, [replace(question, status="whole"), answer])

    def replace_answer(self, conversation: Conversation, old_id: int, new: Message) -> None:
        """Put an answer in the place of another, which is kept but never recalled, also not through a summary."""
        with self._database.write() as connection:
            this = _WITH_CONVERSATION.where(messages.c.id == old_id, is_conversation(conversation), _CURRENT)
            if (old := connection.execute(this).first()) is None:
                return  # forgotten meanwhile, with its question, or replaced already
            connection.execute(messages.update().where(messages.c.id == old_id).values(status="replaced"))
            delete_passages(connection, passages.c.parent_id == old_id)
            if old.is_read and old.origin == "chat":
                connection.execute(conversations.update().where(is_conversation(conversation)).values(summary=""))
                connection.execute(notes.delete().where(_owned_by(notes, conversation.user, conversation.store)))
            append_messages(connection, conversation, [new], old.position)

    def add_failed_retry(self, conversation: Conversation, old_id: int, new: Message) -> None:
        """Record, once, a /retry that broke off. It is marked as replaced, so the old answer stays current."""
        with self._database.write() as connection:
            old = connection.execute(_WITH_CONVERSATION.where(messages.c.id == old_id)).first()
            if old is None:
                return  # forgotten meanwhile
            beside = (messages.c.conversation_id == old.conversation_id, messages.c.position == old.position)
            if not connection.scalar(select(messages.c.id).where(*beside, messages.c.text == new.text)):
                append_messages(connection, conversation, [replace(new, status="replaced")], old.position)

    def all_messages(self, user: str) -> Iterator[ConversationMessage]:
        """All of a user's messages, conversation by conversation."""
        query = _WITH_CONVERSATION.where(messages.c.user == user).order_by(
            *messages.c["conversation_id", "position", "id"]
        )
        with self._database.read() as connection:
            yield from map(_to_conversation_message, connection.execute(query))

    def last_messages(self, conversation: Conversation, limit: int, *, unanswered: bool = True) -> list[Message]:
        query = _LAST_MESSAGES if unanswered else _LAST_ANSWERED
        with self._database.read() as connection:
            rows = connection.execute(query, {**asdict(conversation), "limit": limit}).all()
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

    def recent(self, user: str, store: str, limit: int) -> list[ListedConversation]:
        """The newest conversations."""
        first = select(func.substr(messages.c.text, 1, 200)).where(messages.c.conversation_id == conversations.c.id)
        opening = first.order_by(messages.c.position).limit(1).scalar_subquery()
        last = first.with_only_columns(messages.c.time).order_by(messages.c.position.desc()).limit(1).scalar_subquery()
        query = select(conversations.c.name, last, opening, *_ORIGIN).where(_owned_by(conversations, user, store))
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(conversations.c.updated.desc()).limit(limit))
            return [
                ListedConversation(
                    Conversation(name, user, store),
                    datetime.fromisoformat(time).astimezone(),
                    text,
                    ConversationOrigin(*origin),
                )
                for name, time, text, *origin in rows
            ]

    def characters(self, user: str) -> int:
        query = select(func.sum(func.length(messages.c.text))).where(messages.c.user == user, _CURRENT)
        with self._database.read() as connection:
            return connection.scalar(query) or 0

    def size(self, user: str, store: str | None = None) -> tuple[int, int]:
        """How many conversations and messages the user has, in one store or in all."""
        query = select(func.count(messages.c.conversation_id.distinct()), func.count())
        with self._database.read() as connection:
            conversation_count, message_count = connection.execute(query.where(_owned_by(messages, user, store))).one()
        return conversation_count, message_count

    def count_unsplit(self, version: int) -> int:
        with self._database.read() as connection:
            return connection.execute(_COUNT_UNSPLIT, {"version": version}).scalar_one()

    def split_some(self, version: int, split: Splitter) -> int:
        """Give passages to some messages that have none, or those of an older version. Returns how many."""
        with self._database.write() as connection:
            unsplit = _WITH_CONVERSATION.where(messages.c.split_version < version).limit(_SPLIT_BATCH)
            rows = connection.execute(unsplit).all()
            for row in rows:
                earlier = select(messages).where(
                    messages.c.conversation_id == row.conversation_id, messages.c.position < row.position, _CURRENT
                )
                before = connection.execute(earlier.order_by(messages.c.position.desc()).limit(1)).first()
                previous = to_message(before) if before else None
                pieces = [] if row.status == "replaced" else split(to_message(row), previous, to_origin(row))
                replace_passages(connection, row.id, pieces, row.user, row.store)
            done = messages.c.id.in_([row.id for row in rows])
            connection.execute(messages.update().where(done).values(split_version=version))
        return len(rows)

    def erase(self, user: str, store: str | None = None) -> None:
        """Delete a user's conversations, facts and notes, in one store or in all."""
        with self._database.write() as connection:
            delete_passages(connection, _owned_by(passages, user, store))
            for table in (messages, conversations, facts, notes):
                connection.execute(table.delete().where(_owned_by(table, user, store)))
            if user == OWNER:  # or a followed transcript that grows would bring all of itself back
                followed = followed_histories.update().values(since=time.time())
                connection.execute(followed if store is None else followed.filter_by(store=store))
            begin_erasure(connection)

    def rename_store(self, old: str, new: str) -> None:
        with self._database.write() as connection:
            moved = connection.scalars(select(passages.c.id).where(passages.c.store == old)).all()
            connection.execute(notes.delete().where(notes.c.store == new))  # of a deleted store of that name
            for table in (passages, messages, conversations, notes, followed_histories):
                connection.execute(table.update().where(table.c.store == old).values(store=new))
            move_facts(connection, old, new)
            log_changes(connection, "text", moved)
            log_changes(connection, "vector", moved)


def _owned_by(table: Table, user: str, store: str | None) -> ColumnElement[bool]:
    return table.c.user == user if store is None else and_(table.c.user == user, table.c.store == store)


def begin_erasure(connection: Connection) -> None:
    """Tell every process that what it has read may be erased, and note that the files still hold traces."""
    set_meta(connection, "erasure", uuid.uuid4().hex)
    set_meta(connection, "unscrubbed", "yes")


def append_messages(
    connection: Connection, conversation: Conversation, new: Sequence[Message], first_position: int = 0
) -> None:
    """Add messages to a conversation, which begins to exist with its first."""
    owner = {"user": conversation.user, "store": conversation.store}
    this = is_conversation(conversation)
    latest = {"updated": new[-1].time.timestamp(), "origin": new[-1].origin}
    if not connection.execute(conversations.update().where(this), latest).rowcount:
        connection.execute(conversations.insert(), {**owner, **latest, "name": conversation.name})
    conversation_id = connection.execute(select(conversations.c.id).where(this)).scalar_one()
    last = connection.scalar(select(func.max(messages.c.position)).where(messages.c.conversation_id == conversation_id))
    rows = [
        {
            "position": position,
            "role": message.role,
            "speaker": message.speaker,
            "text": message.text,
            "time": message.time.isoformat(),
            "origin": message.origin,
            "status": message.status,
            "source_count": message.source_count,
            "attached": message.attached,
            "citations": message.citations,
            "sort_time": message.sort_time,
            "is_read": int(message.origin == "import" or message.status == "unanswered"),
        }
        for position, message in enumerate(new, first_position or (last or 0) + 1)
    ]
    connection.execute(messages.insert().values(conversation_id=conversation_id, split_version=0, **owner), rows)


def is_conversation(conversation: Conversation) -> ColumnElement[bool]:
    return and_(*(conversations.c[name] == value for name, value in asdict(conversation).items()))


def _to_conversation_message(row: Row[*tuple[Any, ...]]) -> ConversationMessage:
    return ConversationMessage(Conversation(row.name, row.user, row.store), to_message(row), to_origin(row))


def to_origin(row: Row[*tuple[Any, ...]]) -> ConversationOrigin:
    return ConversationOrigin(row.program, row.project)


def to_message(row: Row[*tuple[Any, ...]]) -> Message:
    time = datetime.fromisoformat(row.time)
    return Message(
        row.role,
        row.text,
        time,
        row.speaker,
        row.status,
        row.origin,
        row.source_count,
        row.id,
        row.attached,
        row.citations,
        sort_time=row.sort_time,
    )
