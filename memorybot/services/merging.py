"""Merges imported conversations and facts into the owner's memory."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from memorybot.documents.names import usable_store_name
from memorybot.errors import SourceError
from memorybot.events import Events, Failure, Notice, Progress, Result
from memorybot.redaction import without_own_keys
from memorybot.text import count
from memorybot.types import OWNER, Fact, Thread
from memorybot.workspace import Workspace

_THREADS_PER_TRANSACTION = 100
_FAILURES_SHOWN = 10


def merge_history(workspace: Workspace, store: str, items: Iterable[Thread | Fact | SourceError]) -> Events:
    """Add what the memory lacks and has not forgotten. What names no store goes to `store`."""
    from memorybot.storage.sql.database import in_batches
    from memorybot.storage.sql.imports import ImportRecord
    from memorybot.storage.sql.merging import merge_threads

    memory, resolve = workspace.memory, workspace.resolve_store
    store_of = cache(lambda name: resolve(usable_store_name(name)) if name else store)
    threads, facts, failures = [], [], 0
    for item in items:
        if isinstance(item, Thread):
            keyless = tuple(replace(message, text=without_own_keys(message.text)) for message in item.messages)
            threads.append(replace(item, messages=keyless, store=store_of(item.store)))
        elif isinstance(item, Fact):
            facts.append(replace(item, store=store_of(item.store)))
        elif (failures := failures + 1) <= _FAILURES_SHOWN:
            yield Failure(item)
    added = 0
    for number, batch in enumerate(in_batches(threads, _THREADS_PER_TRANSACTION)):
        yield Progress("Importing", number * _THREADS_PER_TRANSACTION, len(threads), "conversations")
        added += merge_threads(memory.database, batch, OWNER)
    yield from memory.split_messages()
    known = sum(len(thread.messages) for thread in threads) - added
    notes = [f"{known:,} already there"] * bool(known) + [f"{failures:,} unreadable"] * bool(failures)
    summary = f"Imported {count(added, 'message')} from {count(len(threads), 'conversation')}"
    if facts:
        summary += f", and {count(memory.facts.record.merge(OWNER, _with_keys(facts)), 'fact')}"
    yield Result(f"{summary} ({', '.join(notes)})." if notes else f"{summary}.")
    if threads and ImportRecord(memory.database, OWNER).count_unlearnt():
        yield Notice("To learn facts about you from them, run /learn or memorybot learn. It shows the cost first.")


def _with_keys(facts: Sequence[Fact]) -> list[Fact]:
    """An export of format 1 has no keys. Its facts get those that the home itself would have got."""
    from memorybot.storage.migrations.m002_fact_keys import format_1_keys

    keys = format_1_keys((fact.subject, fact.value) for fact in facts)
    return [replace(fact, key=fact.key or key) for fact, key in zip(facts, keys, strict=True)]
