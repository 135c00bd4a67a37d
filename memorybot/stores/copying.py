"""Copies what one record has and another lacks, with its vectors. Each source or conversation is one transaction."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, select

from memorybot.errors import StoreError
from memorybot.stores.database import Database, get_meta, in_batches, set_meta
from memorybot.stores.facts import add_facts, read_facts
from memorybot.stores.feed import log_changes
from memorybot.stores.schema import (
    conversations,
    facts,
    left_out,
    messages,
    notes,
    passages,
    settings,
    sources,
    tombstones,
    usage,
)
from memorybot.stores.tombstones import fact_key

Row = Mapping[Any, Any]


def copy_record(origin: Database, target: Database) -> Iterator[tuple[int, int]]:
    """Yields how many parts are done, and of how many."""
    with origin.read() as old:
        with target.write() as new:
            _copy_meta(old, new, target.home)
        parts = [(sources, {**row, "home": target.home}) for row in old.execute(select(sources)).mappings()]
        parts += [(conversations, dict(row)) for row in old.execute(select(conversations)).mappings()]
        for done, (table, row) in enumerate(parts):
            yield done, len(parts)
            with target.write() as new:
                (_copy_source if table is sources else _copy_conversation)(old, new, row)
        with target.write() as new:
            for table in (left_out, notes, settings, tombstones, usage):
                _copy_rows(old, new, table)
            _copy_facts(old, new)


def shortfall(origin: Database, target: Database) -> dict[str, tuple[int, int]]:
    """For each kind of thing, how many the origin has, and how many of those the target lacks."""
    with origin.read() as old, target.read() as new:
        held = [_inventory(old), _inventory(new)]
    return {name: (found.total(), (found - held[1][name]).total()) for name, found in held[0].items() if found}


def _inventory(connection: Connection) -> dict[str, Counter[tuple[Any, ...]]]:
    def counted(table: Table, joined: Table, on: ColumnElement[bool], *keys: Any) -> Counter[tuple[Any, ...]]:
        query = select(*keys, func.count()).join_from(table, joined, on).group_by(*keys)
        return Counter({tuple(row[:-1]): row[-1] for row in connection.execute(query)})

    of_conversation = conversations.c.id == messages.c.conversation_id
    return {
        "source": Counter(map(tuple, connection.execute(select(sources.c.key)))),
        "passage": counted(passages, sources, sources.c.id == passages.c.parent_id, *sources.c["key", "digest"]),
        "message": counted(messages, conversations, of_conversation, *conversations.c["user", "name", "store"]),
        "fact": Counter(map(tuple, connection.execute(select(*facts.c["user", "subject", "value"])))),
    }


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


def _copy_source(old: Connection, new: Connection, source: Row) -> None:
    if not new.scalar(select(sources.c.id).where(sources.c.key == source["key"])):
        _copy_passages(old, new, {source["id"]: _insert(new, sources, [source])[0]})


def _copy_conversation(old: Connection, new: Connection, conversation: Row) -> None:
    same = select(conversations.c.id).filter_by(**{name: conversation[name] for name in ("user", "name", "store")})
    id = new.scalar(same) or _insert(new, conversations, [conversation])[0]
    held = set(map(tuple, new.execute(select(*messages.c["position", "time"]).filter_by(conversation_id=id))))
    rows = old.execute(
        select(messages).filter_by(conversation_id=conversation["id"]).order_by(messages.c.id)
    ).mappings()
    lacking = [{**row, "conversation_id": id} for row in rows if (row["position"], row["time"]) not in held]
    for batch in in_batches(lacking):
        ids = dict(zip((row["id"] for row in batch), _insert(new, messages, batch), strict=True))
        _copy_passages(old, new, ids)
        learnt = old.execute(select(facts).where(facts.c.message_id.in_(ids))).mappings()
        _insert(new, facts, [{**fact, "message_id": ids[fact["message_id"]]} for fact in learnt])


def _copy_passages(old: Connection, new: Connection, parents: Mapping[int, int]) -> None:
    found = old.execute(select(passages).where(passages.c.parent_id.in_(parents)).order_by(passages.c.id))
    for batch in found.mappings().partitions(500):
        rows = [{**row, "parent_id": parents[row["parent_id"]], "next_vector": None} for row in batch]
        ids = _insert(new, passages, rows)
        log_changes(new, "text", ids)
        log_changes(new, "vector", [id for id, row in zip(ids, rows, strict=True) if row["vector"]])


def _copy_facts(old: Connection, new: Connection) -> None:
    """Those that were given as facts. The learnt ones came with their messages."""
    for user in old.scalars(select(facts.c.user).distinct()).all():
        held = set(map(fact_key, read_facts(new, user)))
        lacking = [fact for fact in read_facts(old, user) if fact_key(fact) not in held]
        add_facts(new, user, [replace(fact, message_id=0) for fact in lacking])


def _copy_rows(old: Connection, new: Connection, table: Table) -> None:
    """Where both have a row, the server's stays."""
    keys = list(table.primary_key) or list(table.c)
    held = set(map(tuple, new.execute(select(*keys))))
    rows = old.execute(select(table)).mappings()
    if lacking := [dict(row) for row in rows if tuple(row[key.name] for key in keys) not in held]:
        new.execute(table.insert(), lacking)


def _insert(new: Connection, table: Table, rows: Sequence[Row]) -> list[int]:
    """Under new ids, which it returns."""
    values = [{name: value for name, value in row.items() if name != "id"} for row in rows]
    statement = table.insert().returning(table.c.id, sort_by_parameter_order=True)
    return list(new.scalars(statement, values)) if values else []
