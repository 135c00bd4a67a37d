"""Merges imported conversations and facts into the owner's memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from memorybot.documents.names import usable_store_name
from memorybot.errors import SourceError
from memorybot.events import Events, Failure, Notice, Progress, Result
from memorybot.redaction import without_keys, without_own_keys
from memorybot.text import count
from memorybot.types import OWNER, Fact, Message, PrivateStore, Skipped, Thread
from memorybot.workspace import Workspace

Items = Iterable[Thread | Fact | PrivateStore | Skipped | SourceError]

_THREADS_PER_TRANSACTION = 100
_CHARACTERS_PER_TRANSACTION = 5_000_000
_FAILURES_SHOWN = 10


@dataclass
class MergeReport:
    """What a merge has read and added so far."""

    conversations: int = 0
    messages: int = 0
    added: int = 0  # of the messages
    facts: int | None = None  # added, if there were any to add
    skipped: int = 0
    failures: int = 0

    def __str__(self) -> str:
        summary = f"Imported {count(self.added, 'message')} from {count(self.conversations, 'conversation')}"
        if self.facts is not None:
            summary += f", and {count(self.facts, 'fact')}"
        known = self.messages - self.added
        notes = [f"{known:,} already there"] * bool(known) + [f"{self.failures:,} unreadable"] * bool(self.failures)
        notes += [f"{count(self.skipped, 'unknown record')} skipped"] * bool(self.skipped)
        return f"{summary} ({', '.join(notes)})." if notes else f"{summary}."


def merge_history(workspace: Workspace, store: str, items: Items) -> Events:
    """Add what the memory lacks and has not forgotten, and say how much. What names no store goes to `store`."""
    from memorybot.storage.sql.imports import ImportRecord

    report = MergeReport()
    try:
        yield from merge_items(workspace, store, items, report)
    except SourceError:
        if report.conversations:  # those before the place where the file breaks off
            yield Result(str(report))
        raise
    yield Result(str(report))
    if report.conversations and ImportRecord(workspace.memory.database, OWNER).count_unlearnt():
        yield Notice("To learn facts about you from them, run /learn or memorybot learn. It shows the cost first.")


def merge_items(workspace: Workspace, store: str, items: Items, report: MergeReport) -> Events:
    """Merge conversations as they are read, a batch at a time. If reading fails, those read until then are kept."""
    from memorybot.storage.sql.merging import merge_threads

    memory, resolve = workspace.memory, workspace.resolve_store
    store_of = cache(lambda name: resolve(usable_store_name(name)) if name else store)
    batch: list[Thread] = []
    private = memory.private_stores(OWNER)
    facts, characters, error = [], 0, None
    try:
        for item in items:
            if isinstance(item, Thread) and item.messages:
                batch.append(replace(item, messages=tuple(map(_keyless, item.messages)), store=store_of(item.store)))
                report.conversations += 1
                report.messages += len(item.messages)
                characters += sum(len(message.text) for message in item.messages)
            elif isinstance(item, Fact):
                facts.append(replace(item, store=store_of(item.store)))
            elif isinstance(item, PrivateStore) and (name := store_of(item.name)) not in private:
                private.add(name)
                memory.set_private(OWNER, name, True)
                yield Notice(f"The store {name} is private, as it was in the export.")
            elif isinstance(item, Skipped):
                report.skipped += item.count
            elif isinstance(item, SourceError):
                report.failures += 1
                yield from [Failure(item)] * (report.failures <= _FAILURES_SHOWN)
            if len(batch) >= _THREADS_PER_TRANSACTION or characters >= _CHARACTERS_PER_TRANSACTION:
                report.added += merge_threads(memory.database, batch, OWNER, private)
                batch, characters = [], 0
            if isinstance(item, Thread):
                yield Progress("Importing", report.conversations, 0, "conversations")
    except SourceError as caught:
        error = caught
    report.added += merge_threads(memory.database, batch, OWNER, private) if batch else 0
    yield from memory.split_messages()
    if facts:
        report.facts = memory.facts.record.merge(OWNER, _with_keys(facts))
    if error:
        raise error


def _keyless(message: Message) -> Message:
    """Replace keys as a chat does. An earlier import replaced only the keys that the settings had then."""
    texts = (message.text, *message.earlier_texts)
    forms = [form for text in texts for form in (without_keys(text), without_own_keys(text), text)]
    text, *earlier = dict.fromkeys(forms)
    return replace(message, text=text, earlier_texts=tuple(earlier))


def _with_keys(facts: Sequence[Fact]) -> list[Fact]:
    """An export of format 1 has no keys. Its facts get those that the home itself would have got."""
    from memorybot.storage.migrations.m002_fact_keys import format_1_keys

    keys = format_1_keys((fact.subject, fact.value) for fact in facts)
    return [replace(fact, key=fact.key or key) for fact, key in zip(facts, keys, strict=True)]
