"""Finds the exchanges and facts that hold some words, and erases them with all that was derived from them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from sqlalchemy import Connection, select

from memorybot.storage.files import attempt_all
from memorybot.storage.sql.conversations import begin_erasure, to_message
from memorybot.storage.sql.database import Database, get_meta, in_batches, set_meta
from memorybot.storage.sql.facts import delete_facts, read_facts
from memorybot.storage.sql.passages import delete_passages
from memorybot.storage.sql.schema import conversations, messages, notes, passages
from memorybot.storage.sql.tombstones import Tombstones, fact_key, message_key
from memorybot.types import Fact, Message

Test = Callable[[str], bool]

_OWN_NAME = re.compile(r"\d{4}-\d\d-\d\d-\d{4}-[\da-f]{6}|node-[\w-]+|untitled-\w+")  # these say nothing


@dataclass(frozen=True)
class Exchange:
    conversation_id: int
    store: str
    messages: Sequence[Message]
    next_id: int  # the message after it, which is indexed with its words; 0 at the end


@dataclass(frozen=True)
class Matches:
    exchanges: Sequence[Exchange]
    facts: Sequence[Fact]
    summaries: Sequence[int]  # by conversation
    notes: Sequence[str]  # by store
    titles: dict[int, str]


class ErasureRecord:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._note = f"forgetting{database.home}"  # each home has files of its own to clean

    def find(self, user: str, holds: Test) -> Matches:
        with self._database.read() as connection:
            return _find(connection, user, holds)

    def erase(self, user: str, holds: Test, words: str, has_files: bool) -> Matches:
        """In one transaction, which also notes what is left to do in the user's files, should a kill come first."""
        with self._database.write() as connection:
            found = _find(connection, user, holds)
            erased = [message for exchange in found.exchanges for message in exchange.messages]
            _leave_tombstones(connection, user, erased, found)
            for ids in in_batches([message.id for message in erased]):
                delete_passages(connection, passages.c.parent_id.in_(ids))
                connection.execute(messages.delete().where(messages.c.id.in_(ids)))
            for ids in in_batches([exchange.next_id for exchange in found.exchanges]):
                delete_passages(connection, passages.c.parent_id.in_(ids))
                connection.execute(messages.update().where(messages.c.id.in_(ids)).values(split_version=0))
            for ids in in_batches(found.summaries):
                connection.execute(conversations.update().where(conversations.c.id.in_(ids)).values(summary=""))
            is_empty = ~select(messages.c.id).where(messages.c.conversation_id == conversations.c.id).exists()
            connection.execute(conversations.delete().where(conversations.c.user == user, is_empty))
            connection.execute(notes.delete().where(notes.c.user == user, notes.c.store.in_(found.notes)))
            delete_facts(connection, user, [fact.id for fact in found.facts])
            if has_files:
                asked = [[m.text, m.time.isoformat()] for m in erased if m.role == "user" and m.origin == "chat"]
                set_meta(connection, self._note, json.dumps([*_unfinished(connection, self._note), [words, asked]]))
            begin_erasure(connection)
        return found

    def finish(self, clean_files: Callable[[str, list[list[str]]], None]) -> None:
        """Hand over each unfinished phrase with its erased questions and their times, and then drop them."""
        if self._database.meta(self._note):
            with self._database.write() as connection:
                attempt_all(partial(clean_files, words, asked) for words, asked in _unfinished(connection, self._note))
                set_meta(connection, self._note, "")
                begin_erasure(connection)  # the note itself held the words


def _unfinished(connection: Connection, note: str) -> list[tuple[str, list[list[str]]]]:
    return list(json.loads(get_meta(connection, note) or "[]"))


def _find(connection: Connection, user: str, holds: Test) -> Matches:
    rows = connection.execute(
        select(messages).where(messages.c.user == user).order_by(*messages.c["conversation_id", "position", "id"])
    )
    exchanges = [
        Exchange(conversation_id, store, exchange, next_id)
        for (conversation_id, store), group in groupby(rows, key=lambda row: (row.conversation_id, row.store))
        for exchange, next_id in _exchanges(map(to_message, group))
        if any(holds(message.text) or holds(message.speaker) for message in exchange)
    ]
    ids = {message.id for exchange in exchanges for message in exchange.messages}
    facts = [
        fact
        for fact in read_facts(connection, user)
        if fact.message_id in ids or holds(f"{fact.subject} {fact.value} {fact.topics}")
    ]
    # A summary or a note may put what it was made from into other words.
    touched = {exchange.conversation_id for exchange in exchanges}
    stores = {exchange.store for exchange in exchanges if exchange.messages[0].origin == "chat"}
    own = connection.execute(select(conversations).where(conversations.c.user == user)).all()
    noted = connection.execute(select(notes).where(notes.c.user == user))
    return Matches(
        exchanges,
        facts,
        [row.id for row in own if row.summary and (row.id in touched or holds(row.summary))],
        [row.store for row in noted if row.store in stores or holds(row.text)],
        {row.id: row.name for row in own if not _OWN_NAME.fullmatch(row.name) and holds(row.name)},
    )


def _exchanges(said: Iterable[Message]) -> Iterator[tuple[list[Message], int]]:
    """Each question with the answers after it, and the id of the message that follows them."""
    exchange: list[Message] = []
    for message in said:
        if exchange and message.role == "user":
            yield exchange, message.id
            exchange = []
        exchange.append(message)
    yield exchange, 0


def _leave_tombstones(connection: Connection, user: str, erased: Sequence[Message], found: Matches) -> None:
    tombstones = Tombstones(connection, user)
    tombstones.add(message_key(message, is_dated=True) for message in erased)
    tombstones.add(message_key(message, is_dated=False) for message in erased if message.origin == "import")
    tombstones.add([*map(fact_key, found.facts), *found.titles.values()])
    for id, name in found.titles.items():
        connection.execute(conversations.update().where(conversations.c.id == id), {"name": tombstones.stand_in(name)})
