"""Merges imported conversations into the record: only what it lacks and has not forgotten."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import takewhile

from sqlalchemy import ColumnElement, Connection, select

from memorybot.storage.sql.conversations import append_messages, to_message
from memorybot.storage.sql.database import Database
from memorybot.storage.sql.passages import delete_passages
from memorybot.storage.sql.schema import conversations, messages, passages
from memorybot.storage.sql.tombstones import Tombstones, message_key, project_key
from memorybot.types import Conversation, Message, Thread

_MESSAGES = select(messages).join(conversations, conversations.c.id == messages.c.conversation_id)
_SHORTEST_COPY = 2  # messages. One question may have been put to two sessions at once
_ZONES = [timezone(timedelta(minutes=minutes)) for minutes in range(-12 * 60, 14 * 60 + 1, 15)]


class _Held:
    """The stored messages that no imported one has matched yet."""

    def __init__(self, thread: Thread, stored: Iterable[Message]) -> None:
        self._identity = thread.identity
        self._same: dict[object, list[Message]] = defaultdict(list)
        self._answers: dict[datetime, set[str]] = defaultdict(set)
        for message in stored:
            self._same[thread.identity(message)].append(message)
            if message.role == "assistant":
                self._answers[message.time].add(message.text)

    def __bool__(self) -> bool:
        return bool(self._same)

    def take(self, message: Message) -> Message | None:
        """The stored message that is this one, with its present text or an earlier one."""
        return next((same.pop() for form in _forms(message) if (same := self._same.get(self._identity(form)))), None)

    def take_part(self, message: Message) -> Message | None:
        """The stored answer that is this one, where either was read while it was still being written."""
        texts = self._answers.get(message.time, ())
        alike = tuple(text for text in texts if text.startswith(message.text) or message.text.startswith(text))
        return self.take(replace(message, earlier_texts=alike)) if alike else None


def merge_threads(database: Database, threads: Sequence[Thread], user: str, private: Collection[str] = ()) -> int:
    """Add those messages that no conversation of the same name holds yet, unless forgotten. Returns how many.

    Another program's conversation that began in one of the `private` stores goes on there.
    """
    with database.write() as connection:
        merge = _Merge(connection, user, private)
        return sum(map(merge.add, threads))


class _Merge:
    """One transaction's merge into one user's memory."""

    def __init__(self, connection: Connection, user: str, private: Collection[str]) -> None:
        self._connection = connection
        self._user = user
        self._private = private
        self._forgotten = Tombstones(connection, user)
        self._undated: _Held | None = None

    def add(self, thread: Thread) -> int:
        if self._forgotten.has(thread.name):
            thread = replace(thread, name=self._forgotten.anonymous_name(thread.name))
        if self._forgotten.has(project_key(thread.origin.project)):
            thread = replace(thread, origin=thread.origin._replace(project=""))
        if thread.origin.program and self._private and thread.store not in self._private:
            stores = self._connection.scalars(
                select(conversations.c.store).filter_by(user=self._user, name=thread.name)
            )
            thread = replace(thread, store=min(set(stores).intersection(self._private), default=thread.store))
        if new := self._new_messages(thread) if thread.has_exact_times else self._new_undated_messages(thread):
            append_messages(self._connection, Conversation(thread.name, self._user, thread.store), new)
        if any(thread.origin):
            unlabelled = conversations.update().filter_by(user=self._user, name=thread.name, program="", project="")
            self._connection.execute(unlabelled, thread.origin._asdict())
        return len(new)

    def _new_messages(self, thread: Thread) -> list[Message]:
        held = self._held(thread, conversations.c.name == thread.name)
        copied = self._count_copied(thread, is_new=not held) if thread.may_be_fork else 0
        matches = list(map(held.take, thread.messages))
        new, is_question_forgotten = [], False
        for position, (message, stored) in enumerate(zip(thread.messages, matches, strict=True)):
            is_forgotten = self._is_forgotten(message)
            if message.role == "user":  # an answer that came after the erasure would repeat its question's words
                is_question_forgotten = is_forgotten
            is_unwanted = is_forgotten or is_question_forgotten
            if not stored and thread.origin.program and (stored := held.take_part(message)):
                is_unwanted |= len(stored.text) > len(message.text)
            if is_unwanted:
                continue
            if stored:
                self._revise(stored, message.text)
            elif position >= copied:
                new.append(message)
        return new

    def _new_undated_messages(self, thread: Thread) -> list[Message]:
        if self._undated is None:  # its name depends on dates that another import of the same messages may not have had
            family = conversations.c.name.startswith(f"{thread.name.partition('-')[0]}-", autoescape=True)
            self._undated = self._held(thread, family)
        return [
            message
            for message in thread.messages
            if not self._undated.take(message)
            and not any(self._forgotten.use(message_key(form, is_dated=False)) for form in _forms(message))
        ]

    def _held(self, thread: Thread, which: ColumnElement[bool]) -> _Held:
        rows = self._connection.execute(_MESSAGES.where(conversations.c.user == self._user, which))
        return _Held(thread, map(to_message, rows))

    def _revise(self, stored: Message, text: str) -> None:
        if stored.text != text:
            delete_passages(self._connection, passages.c.parent_id == stored.id)
            self._connection.execute(messages.update().filter_by(id=stored.id).values(text=text, split_version=0))

    def _is_forgotten(self, message: Message) -> bool:
        return any(self._forgotten.has(message_key(form, is_dated=True)) for form in _forms(message))

    def _count_copied(self, thread: Thread, *, is_new: bool) -> int:
        """How many of its first messages a fork has copied from other conversations of its program and project."""
        elsewhere = _MESSAGES.where(
            messages.c.user == self._user,
            conversations.c.name != thread.name,
            conversations.c.program == thread.origin.program,
            conversations.c.project == thread.origin.project,
        )
        if is_new:  # or a private store could hide the start of a conversation in an open one
            elsewhere = elsewhere.where(messages.c.store == thread.store)

        def is_copy(message: Message) -> bool:
            same = elsewhere.where(messages.c.time.in_(_spellings(message.time)), messages.c.text == message.text)
            return self._is_forgotten(message) or self._connection.execute(same.limit(1)).first() is not None

        copied = len(list(takewhile(is_copy, thread.messages)))
        return copied if copied >= _SHORTEST_COPY else 0


def _forms(message: Message) -> list[Message]:
    """The message, and each form in which an earlier import may have stored it."""
    return [message, *(replace(message, text=text) for text in message.earlier_texts)]


def _spellings(time: datetime) -> list[str]:
    """Each way in which the record may hold a time, since it has the offset of the place where it was imported."""
    return [time.astimezone(zone).isoformat() for zone in _ZONES]
