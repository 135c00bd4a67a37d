"""Copies what one record has and another lacks, with its vectors. Each source or conversation is one transaction."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Table, func, select

from memorybot.errors import StoreError
from memorybot.storage.sql.change_log import log_changes
from memorybot.storage.sql.conversations import to_message
from memorybot.storage.sql.database import Database, get_meta, in_batches, set_meta
from memorybot.storage.sql.documents import note_new_keys
from memorybot.storage.sql.facts import add_facts, read_facts
from memorybot.storage.sql.passages import delete_passages
from memorybot.storage.sql.schema import (
    conversations,
    excluded_files,
    facts,
    followed_folders,
    followed_histories,
    messages,
    notes,
    passages,
    settings,
    source_tables,
    sources,
    tombstones,
    usage,
)
from memorybot.storage.sql.settings import home_scoped_key
from memorybot.storage.sql.tombstones import Tombstones, fact_key, message_key
from memorybot.types import Fact

Row = Mapping[Any, Any]
Watermarks = Mapping[str, int]  # by table, the highest id that an earlier run has copied


def highest_ids(record: Database) -> dict[str, int]:
    """The highest id in each table that a copy keeps a watermark for."""
    with record.read() as connection:
        return {one.name: connection.scalar(select(func.max(one.c.id))) or 0 for one in (passages, messages, facts)}


def sizes(record: Database) -> dict[str, int]:
    """How many sources, passages, messages and facts a record has."""
    queries = {"source": sources, "passage": passages.join(sources, sources.c.id == passages.c.parent_id)}
    with record.read() as connection:
        return {
            name: connection.execute(select(func.count()).select_from(rows)).scalar_one()
            for name, rows in {**queries, "message": messages, "fact": facts}.items()
        }


class RecordCopy:
    """A copy from one record to another. It skips rows copied before or forgotten there, so nothing erased returns."""

    def __init__(self, origin: Database, target: Database, marks: Watermarks) -> None:
        self._origin = origin
        self._target = target
        self._marks = Counter(marks)

    def run(self) -> Iterator[tuple[int, int]]:
        """Copy, and yield how many sources and conversations are done, and of how many."""
        home = self._target.home
        with self._origin.read() as old:
            with self._target.write() as new:
                _copy_meta(old, new, home)
                _copy_rows(new, tombstones, old.execute(select(tombstones)).mappings().all())
                _copy_settings(old, new, home)  # first, so that no private store is ever open
            threads: Sequence[Row] = old.execute(select(conversations)).mappings().all()
            parts: list[tuple[Callable[[Connection, Connection, Row], None], Row]]
            parts = [(self._copy_source, row) for row in self._new_sources(old)]
            parts += [(self._copy_conversation, row) for row in threads]
            for done, (copy, row) in enumerate(parts):
                yield done, len(parts)
                with self._target.write() as new:
                    copy(old, new, row)
            with self._target.write() as new:
                for user, fact in self._missing_facts(old, new):  # the learnt ones came with their messages
                    add_facts(new, user, [replace(fact, message_id=0)])
                if not self._marks:
                    for table in (excluded_files, followed_folders, followed_histories, notes, usage):
                        own = {"home": home} if "home" in table.c else {}
                        _copy_rows(new, table, [{**row, **own} for row in old.execute(select(table)).mappings()])

    def count_missing(self) -> Counter[str]:
        """How many of each kind of thing the target still lacks."""
        lacking: Counter[str] = Counter()
        with self._origin.read() as old, self._target.read() as new:
            for source in self._new_sources(old):
                if not (theirs := _source_with_same_key(new, source)):
                    lacking["source"] += 1
                elif theirs["digest"] == source["digest"]:
                    lacking["passage"] += max(0, _count_passages(old, source) - _count_passages(new, theirs))
            for conversation in old.execute(select(conversations)).mappings():
                lacking["message"] += len(self._missing_messages(old, new, conversation))
            lacking["fact"] = len(self._missing_facts(old, new))
        return +lacking

    def _new_sources(self, old: Connection) -> Sequence[Row]:
        changed = select(passages.c.parent_id).where(passages.c.id > self._marks["passages"])
        return old.execute(select(sources).where(sources.c.id.in_(changed))).mappings().all()

    def _copy_source(self, old: Connection, new: Connection, source: Row) -> None:
        """Copy a source with its passages and tables. If the target has another version, the later one stays."""
        if theirs := _source_with_same_key(new, source):
            is_later = datetime.fromisoformat(source["added"]) > datetime.fromisoformat(theirs["added"])
            if theirs["digest"] == source["digest"] or not is_later:
                return
            delete_passages(new, passages.c.parent_id == theirs["id"])
            new.execute(source_tables.delete().filter_by(source_id=theirs["id"]))
            new.execute(sources.delete().filter_by(id=theirs["id"]))
        (id,) = _insert(new, sources, [{**source, "home": self._target.home}])
        _copy_passages(old, new, {source["id"]: id})
        for table in old.execute(select(source_tables).filter_by(source_id=source["id"])).mappings():
            new.execute(source_tables.insert(), {**table, "source_id": id})
        note_new_keys(new)

    def _missing_messages(self, old: Connection, new: Connection, conversation: Row) -> list[Row]:
        later = select(messages).filter_by(conversation_id=conversation["id"])
        rows = old.execute(later.where(messages.c.id > self._marks["messages"]).order_by(messages.c.id)).all()
        if not rows:
            return []
        theirs = select(*messages.c["position", "time"]).filter_by(conversation_id=_conversation_id(new, conversation))
        held, forgotten = set(map(tuple, new.execute(theirs))), Tombstones(new, conversation["user"])
        return [
            row._mapping
            for row in rows
            if (row.position, row.time) not in held and not forgotten.has(message_key(to_message(row), is_dated=True))
        ]

    def _copy_conversation(self, old: Connection, new: Connection, conversation: Row) -> None:
        if not (lacking := self._missing_messages(old, new, conversation)):
            return
        id = _conversation_id(new, conversation) or _insert(new, conversations, [conversation])[0]
        replaced = select(messages.c.time).filter_by(conversation_id=conversation["id"], status="replaced")
        for time in old.scalars(replaced):  # by a /retry since the last run
            this = select(messages.c.id).filter_by(conversation_id=id, role="assistant", time=time)
            delete_passages(new, passages.c.parent_id.in_(this))
            new.execute(messages.update().where(messages.c.id.in_(this)).values(status="replaced"))
        for batch in in_batches([{**row, "conversation_id": id} for row in lacking]):
            ids = dict(zip((row["id"] for row in batch), _insert(new, messages, batch), strict=True))
            _copy_passages(old, new, ids)
            learnt = old.execute(select(facts).where(facts.c.message_id.in_(ids))).mappings()
            _insert(new, facts, [{**fact, "message_id": ids[fact["message_id"]]} for fact in learnt])

    def _missing_facts(self, old: Connection, new: Connection) -> list[tuple[str, Fact]]:
        lacking = []
        for user in old.scalars(select(facts.c.user).distinct()).all():
            held, forgotten = set(map(fact_key, read_facts(new, user))), Tombstones(new, user)
            for fact in read_facts(old, user):
                if fact.id > self._marks["facts"] and (key := fact_key(fact)) not in held and not forgotten.has(key):
                    lacking.append((user, fact))
        return lacking


def _source_with_same_key(new: Connection, source: Row) -> Row | None:
    return new.execute(select(sources).filter_by(key=source["key"])).mappings().first()


def _conversation_id(new: Connection, conversation: Row) -> int:
    """The id of that conversation in the target, or 0."""
    same = select(conversations.c.id).filter_by(**{name: conversation[name] for name in ("user", "name", "store")})
    return new.scalar(same) or 0


def _count_passages(connection: Connection, source: Row) -> int:
    return connection.execute(select(func.count()).where(passages.c.parent_id == source["id"])).scalar_one()


def _copy_meta(old: Connection, new: Connection, home: str) -> None:
    theirs, ours = ([get_meta(connection, key) for key in ("embedder", "dimensions")] for connection in (new, old))
    if theirs[0] and ours[0] and theirs != ours:
        raise StoreError(
            f"It has vectors of {ours[0]}, and its namesake on the server those of {theirs[0]}.",
            "Run /reindex on one of them, or give this one another name with DATABASE_URL unset.",
        )
    if ours[0]:
        set_meta(new, "embedder", ours[0])
        set_meta(new, "dimensions", ours[1])
    set_meta(new, f"docs_loaded{home}", get_meta(old, "docs_loaded") or get_meta(new, f"docs_loaded{home}"))
    salts = [*get_meta(new, "salts").split(), get_meta(old, "uuid")]  # of its tombstones
    set_meta(new, "salts", " ".join(dict.fromkeys(salts)))


def _copy_settings(old: Connection, new: Connection, home: str) -> None:
    """Copy the settings that the target lacks. A store that is private in either record is private."""
    rows = old.execute(select(settings)).mappings().all()
    _copy_rows(new, settings, [{**row, "key": home_scoped_key(row["key"], home)} for row in rows])
    for row in (row for row in rows if row["key"] == "private"):
        this = {"user": row["user"], "key": "private"}
        theirs = new.execute(select(settings.c.value).filter_by(**this)).scalar_one()
        both = sorted({*json.loads(theirs), *json.loads(row["value"])})
        new.execute(settings.update().filter_by(**this).values(value=json.dumps(both)))


def _copy_passages(old: Connection, new: Connection, parents: Mapping[int, int]) -> None:
    found = old.execute(select(passages).where(passages.c.parent_id.in_(parents)).order_by(passages.c.id))
    for batch in found.mappings().partitions(500):
        rows = [{**row, "parent_id": parents[row["parent_id"]], "next_vector": None} for row in batch]
        ids = _insert(new, passages, rows)
        log_changes(new, "text", ids)
        log_changes(new, "vector", [id for id, row in zip(ids, rows, strict=True) if row["vector"]])


def _copy_rows(new: Connection, table: Table, rows: Sequence[Row]) -> None:
    """Insert the rows whose keys the target lacks."""
    keys = list(table.primary_key) or list(table.c)
    held = set(map(tuple, new.execute(select(*keys))))
    if lacking := [dict(row) for row in rows if tuple(row[key.name] for key in keys) not in held]:
        new.execute(table.insert(), lacking)


def _insert(new: Connection, table: Table, rows: Sequence[Row]) -> list[int]:
    """Insert rows under new ids, and return those."""
    values = [{name: value for name, value in row.items() if name != "id"} for row in rows]
    statement = table.insert().returning(table.c.id, sort_by_parameter_order=True)
    return list(new.scalars(statement, values)) if values else []
