"""Summaries and notes, and the messages that upkeep has yet to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import Connection, bindparam, func, select

from memorybot.storage.sql.conversations import is_conversation, to_message
from memorybot.storage.sql.database import Database, get_meta
from memorybot.storage.sql.facts import add_facts
from memorybot.storage.sql.schema import UNREAD, conversations, messages, notes
from memorybot.types import Conversation, Fact, Message

_THIS = [conversations.c[name] == bindparam(name) for name in ("name", "user", "store")]
_SUMMARY = select(
    select(conversations.c.summary).where(*_THIS).scalar_subquery(),
    select(notes.c.text)
    .where(notes.c.user == bindparam("user"), notes.c.store == bindparam("store"))
    .scalar_subquery(),
)


@dataclass(frozen=True)
class Summary:
    """A conversation's summary, with the notes of its store."""

    text: str = ""  # of one conversation
    notes: tuple[str, ...] = ()  # of its store


@dataclass(frozen=True)
class UnreadMessages:
    """Messages that upkeep has not summarised yet, with the summary so far."""

    conversation: Conversation
    messages: Sequence[Message]
    summary: Summary
    erasure: str  # the record's last one, when this was read


class SummaryRecord:
    """Reads and writes summaries and notes, and tracks which messages they cover."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, conversation: Conversation) -> Summary:
        with self._database.read() as connection:
            return _summary(connection, conversation)

    def clear_notes(self, user: str, store: str) -> None:
        with self._database.write() as connection:
            _set_notes(connection, user, store, ())

    def waiting(self, user: str) -> list[tuple[Conversation, list[int]]]:
        """The conversations that have unread questions, with their ids, the oldest first."""
        query = (
            select(conversations.c.name, conversations.c.store, messages.c.id)
            .join_from(messages, conversations, conversations.c.id == messages.c.conversation_id)
            .where(UNREAD, messages.c.user == user, messages.c.role == "user")
            .order_by(conversations.c.updated, conversations.c.id)
        )
        with self._database.read() as connection:
            rows = groupby(connection.execute(query), key=lambda row: (row.name, row.store))
            return [(Conversation(name, user, store), [row.id for row in own]) for (name, store), own in rows]

    def unread(self, conversation: Conversation, limit: int) -> UnreadMessages:
        """The oldest messages of a conversation that upkeep has not read."""
        query = (
            select(messages)
            .join(conversations, conversations.c.id == messages.c.conversation_id)
            .where(is_conversation(conversation), UNREAD, messages.c.status != "replaced")
            .order_by(messages.c.position)
        )
        with self._database.read() as connection:
            erasure = get_meta(connection, "erasure")  # first, so that one in between voids the rest
            found = [to_message(row) for row in connection.execute(query.limit(limit))]
            return UnreadMessages(conversation, found, _summary(connection, conversation), erasure)

    def mark_read(self, unread: UnreadMessages, summary: Summary, facts: Sequence[Fact]) -> bool:
        """Save what came of the messages, unless something was erased, renamed or answered again meanwhile."""
        conversation = unread.conversation
        these = messages.c.id.in_([message.id for message in unread.messages])
        intact = select(func.count()).where(these, UNREAD, messages.c.status != "replaced")
        with self._database.write() as connection:
            count = connection.scalar(intact.where(messages.c.store == conversation.store))
            if get_meta(connection, "erasure") != unread.erasure or count != len(unread.messages):
                return False
            connection.execute(messages.update().where(these).values(is_read=1))
            connection.execute(conversations.update().where(is_conversation(conversation)), {"summary": summary.text})
            if _summary(connection, conversation).notes == unread.summary.notes:  # else the user has cleared them
                _set_notes(connection, conversation.user, conversation.store, summary.notes)
            add_facts(connection, conversation.user, facts)
        return True


def _summary(connection: Connection, conversation: Conversation) -> Summary:
    summary, text = connection.execute(_SUMMARY, vars(conversation)).one()
    return Summary(summary or "", tuple((text or "").splitlines()))


def _set_notes(connection: Connection, user: str, store: str, lines: Sequence[str]) -> None:
    connection.execute(notes.delete().where(notes.c.user == user, notes.c.store == store))
    if lines:
        connection.execute(notes.insert().values(user=user, store=store, text="\n".join(lines)))
