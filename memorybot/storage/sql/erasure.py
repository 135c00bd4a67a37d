"""Finds the exchanges and facts that hold some words, and erases them with all that was derived from them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from sqlalchemy import Connection, select

from memorybot.storage.files import attempt_all
from memorybot.storage.sql.conversations import begin_erasure, to_message, to_origin
from memorybot.storage.sql.database import Database, get_meta, in_batches, set_meta
from memorybot.storage.sql.facts import delete_facts, read_facts
from memorybot.storage.sql.passages import delete_passages
from memorybot.storage.sql.schema import conversations, messages, notes, passages
from memorybot.storage.sql.tombstones import Tombstones, fact_keys, message_key, project_key
from memorybot.types import ConversationOrigin, Fact, Message

TextMatcher = Callable[[str], bool]

_GENERATED_NAME = re.compile(  # these say nothing
    r"\d{4}-\d\d-\d\d-\d{4}-[\da-f]{6}|node-[\w-]+|untitled-\w+"
    r"|(?:claude-code|codex|gemini-cli|open-webui)-[\da-f-]{36}|llm-[\da-z]{26}|takeout-[\d-]{10}"
)


@dataclass(frozen=True)
class Exchange:
    """A question with the answers to it."""

    conversation_id: int
    store: str
    messages: Sequence[Message]
    next_id: int  # the message after it, which is indexed with its words; 0 at the end


@dataclass(frozen=True)
class Matches:
    """Everything of one user that holds some words, or was derived from a message that does."""

    exchanges: Sequence[Exchange]
    facts: Sequence[Fact]
    summaries: Sequence[int]  # by conversation
    notes: Sequence[str]  # by store
    titles: dict[int, str]
    projects: set[str]
    origins: dict[int, ConversationOrigin]  # of the exchanges' conversations


class ErasureRecord:
    """The queries of /forget, and its list of what is still to be erased from files."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._pending_key = f"forgetting{database.home}"  # each home has files of its own to clean

    def find(self, user: str, holds: TextMatcher) -> Matches:
        with self._database.read() as connection:
            return _find(connection, user, holds)

    def erase(self, user: str, holds: TextMatcher, words: str, has_files: bool) -> Matches:
        """Delete the matches in one transaction. It also notes the work left in files, in case a kill comes first."""
        with self._database.write() as connection:
            found = _find(connection, user, holds)
            erased = [message for exchange in found.exchanges for message in exchange.messages]
            _add_tombstones(connection, user, erased, found)
            for ids in in_batches([message.id for message in erased]):
                delete_passages(connection, passages.c.parent_id.in_(ids))
                connection.execute(messages.delete().where(messages.c.id.in_(ids)))
            for ids in in_batches([exchange.next_id for exchange in found.exchanges]):
                delete_passages(connection, passages.c.parent_id.in_(ids))
                connection.execute(messages.update().where(messages.c.id.in_(ids)).values(split_version=0))
            for project in found.projects:
                _erase_project(connection, user, project)
            for ids in in_batches(found.summaries):
                connection.execute(conversations.update().where(conversations.c.id.in_(ids)).values(summary=""))
            citing = select(*messages.c["id", "citations"]).where(messages.c.user == user, messages.c.citations != "")
            for ids in in_batches([row.id for row in connection.execute(citing) if holds(row.citations)]):
                connection.execute(messages.update().where(messages.c.id.in_(ids)).values(citations=""))
            is_empty = ~select(messages.c.id).where(messages.c.conversation_id == conversations.c.id).exists()
            connection.execute(conversations.delete().where(conversations.c.user == user, is_empty))
            connection.execute(notes.delete().where(notes.c.user == user, notes.c.store.in_(found.notes)))
            delete_facts(connection, user, [fact.id for fact in found.facts])
            if has_files:
                asked = [[m.text, m.time.isoformat()] for m in erased if m.role == "user" and m.origin == "chat"]
                set_meta(
                    connection,
                    self._pending_key,
                    json.dumps([*_pending_erasures(connection, self._pending_key), [words, asked]]),
                )
            begin_erasure(connection)
        return found

    def finish(self, clean_files: Callable[[str, list[list[str]]], None]) -> None:
        """Call `clean_files` with each pending phrase and its erased questions. They stay pending if it fails."""
        if self._database.meta(self._pending_key):
            with self._database.write() as connection:
                attempt_all(
                    partial(clean_files, words, asked)
                    for words, asked in _pending_erasures(connection, self._pending_key)
                )
                set_meta(connection, self._pending_key, "")
                begin_erasure(connection)  # the note itself held the words

    def mark_scrubbed(self, erasure: str) -> None:
        """Note that the files hold no trace of an erasure, unless another has come since."""
        with self._database.write() as connection:
            if get_meta(connection, "erasure") == erasure:
                set_meta(connection, "unscrubbed", "")


def _pending_erasures(connection: Connection, key: str) -> list[tuple[str, list[list[str]]]]:
    return list(json.loads(get_meta(connection, key) or "[]"))


def _find(connection: Connection, user: str, holds: TextMatcher) -> Matches:
    # Only the conversations that match are read whole, since other users' writes wait for this.
    texts = connection.execute(select(*messages.c["conversation_id", "text", "speaker"]).filter_by(user=user))
    matching = sorted({id for id, text, speaker in texts if holds(text) or (speaker and holds(speaker))})
    in_order = select(messages).order_by(*messages.c["conversation_id", "position", "id"])
    rows = (
        row
        for ids in in_batches(matching)
        for row in connection.execute(in_order.where(messages.c.conversation_id.in_(ids)))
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
        if fact.message_id in ids or holds(f"{fact.subject} {fact.value} {fact.topics} {fact.key}")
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
        {row.id: row.name for row in own if not _GENERATED_NAME.fullmatch(row.name) and holds(row.name)},
        {row.project for row in own if row.project and holds(row.project)},
        {row.id: to_origin(row) for row in own if row.id in touched},
    )


def _erase_project(connection: Connection, user: str, project: str) -> None:
    """Take a project off its conversations, and off their passages, which have it as a keyword."""
    held_there = messages.c.conversation_id.in_(select(conversations.c.id).filter_by(user=user, project=project))
    delete_passages(connection, passages.c.parent_id.in_(select(messages.c.id).where(held_there)))
    connection.execute(messages.update().where(held_there).values(split_version=0))
    connection.execute(conversations.update().filter_by(user=user, project=project).values(project=""))


def _exchanges(thread: Iterable[Message]) -> Iterator[tuple[list[Message], int]]:
    """Each question with the answers after it, and the id of the message that follows them."""
    exchange: list[Message] = []
    for message in thread:
        if exchange and message.role == "user":
            yield exchange, message.id
            exchange = []
        exchange.append(message)
    yield exchange, 0


def _add_tombstones(connection: Connection, user: str, erased: Sequence[Message], found: Matches) -> None:
    tombstones = Tombstones(connection, user)
    tombstones.add(message_key(message, is_dated=True) for message in erased)
    tombstones.add(message_key(message, is_dated=False) for message in erased if message.origin == "import")
    tombstones.add([*(key for fact in found.facts for key in fact_keys(fact)), *found.titles.values()])
    tombstones.add(map(project_key, found.projects))
    for id, name in found.titles.items():
        connection.execute(
            conversations.update().where(conversations.c.id == id), {"name": tombstones.anonymous_name(name)}
        )
