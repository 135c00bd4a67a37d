"""History in and out."""

import os
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.chat.state import ChatState
from memorybot.commands.indexing import index_waiting
from memorybot.commands.registry import command, whole_argument
from memorybot.documents.names import usable_store_name
from memorybot.errors import MemorybotError, SourceError
from memorybot.events import Events, Failure, Progress, Result
from memorybot.redaction import without_own_keys
from memorybot.text import count, short_name
from memorybot.types import Fact, Fetched, Thread

if TYPE_CHECKING:
    from memorybot.ingest.history.node import NodeFolder

_THREADS_PER_TRANSACTION = 100
_FAILURES_SHOWN = 10


@command("/import", takes="PATH", completes="path")
def import_command(state: ChatState, argument: str) -> Events:
    """Take in old chats. It reads a ChatGPT or Claude export, JSON Lines, or a Node.js memorybot's folder."""
    yield from import_history(state, Path(os.path.expanduser(whole_argument(argument))))


@command("/export", takes="PATH", completes="path")
def export_command(state: ChatState, argument: str) -> Events:
    """Write your conversations and facts to a file. The format is JSON Lines."""
    yield from export_history(state, Path(os.path.expanduser(whole_argument(argument))))


def import_history(state: ChatState, path: Path) -> Events:
    from memorybot.ingest.history.files import read_history
    from memorybot.ingest.history.node import NodeFolder
    from memorybot.services.node_import import offer_node_settings

    if not path.exists():
        raise SourceError(f"There is no {path}.", "Check the path.")
    if path.is_dir() and (node := NodeFolder.find(path.resolve())):
        yield from offer_node_settings(state, node, then=lambda: import_node(state, node))
        return
    yield Progress(f"Reading {path.name}")
    yield from _import_threads(state, read_history(path, state.workspace.settings.limits))
    yield from index_waiting(state, [state.workspace.memory.corpus])


def import_node(state: ChatState, node: "NodeFolder", *, may_ask: bool = True) -> Events:
    from memorybot.documents.ingestion import Ingestion
    from memorybot.ingest.history.node import read_memory, read_store

    workspace, corpora = state.workspace, []
    for name, path in node.stores().items():
        store = workspace.stores.open(workspace.resolve_store(usable_store_name(name)))
        ingestion = Ingestion(store, workspace.settings)
        try:
            sources = read_store(path, ingestion.limits)
            in_docs = node.paths_in_docs(sources)
            for source, sections in sources.items():
                imported = Fetched(source, short_name(source), tuple(sections))
                yield from ingestion.add_imported(imported, in_docs.get(source, ""))
        except SourceError as error:
            yield Failure(error)
        yield Result(f"Store {store.name}: {ingestion.report}.")
        corpora.append(store.corpus)
    if memory := node.memory():
        try:
            yield from _import_threads(state, read_memory(memory, node.root / "chat_logs", workspace.settings.limits))
        except SourceError as error:
            yield Failure(error)
        corpora.append(workspace.memory.corpus)
    yield from index_waiting(state, corpora, may_ask=may_ask)


def export_history(state: ChatState, path: Path) -> Events:
    from memorybot.ingest.history import jsonl

    def write() -> Events:
        written = 0
        # A scratch folder beside it, so that a failure leaves an older export as it was.
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".export") as scratch:
            new = Path(scratch, path.name)
            new.touch(mode=0o600)
            with new.open("w", encoding="utf-8", newline="\n") as file:
                for said in state.workspace.memory.conversations.everything(state.user):
                    file.write(jsonl.write(said.conversation, said.message))
                    written += 1
                facts = state.workspace.memory.facts.record.all(state.user)
                file.writelines(map(jsonl.write_fact, facts))
            new.replace(path)
        and_facts = f" and {count(len(facts), 'fact')}" if facts else ""
        yield Result(f"Exported {count(written, 'message')}{and_facts} to {path}.")

    yield from write_file(state, path, "history.jsonl", write)


def write_file(state: ChatState, path: Path, example: str, write: Callable[[], Events]) -> Events:
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise MemorybotError(f"Cannot write {path}.", f"Name a file, such as {example}, in a folder that exists.")
    yield from state.confirm(f"Replace {path}?", write) if path.exists() else write()


def _import_threads(state: ChatState, items: Iterable[Thread | Fact | SourceError]) -> Events:
    from memorybot.storage.sql.database import in_batches

    memory, resolve = state.workspace.memory, state.workspace.resolve_store
    store_of = cache(lambda name: resolve(usable_store_name(name)) if name else state.store_name)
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
        added += memory.conversations.merge(batch, state.user)
    yield from memory.split_messages()
    known = sum(len(thread.messages) for thread in threads) - added
    notes = [f"{known:,} already there"] * bool(known) + [f"{failures:,} unreadable"] * bool(failures)
    summary = f"Imported {count(added, 'message')} from {count(len(threads), 'conversation')}"
    if facts:
        summary += f", and {count(memory.facts.record.merge(state.user, facts), 'fact')}"
    yield Result(f"{summary} ({', '.join(notes)})." if notes else f"{summary}.")
