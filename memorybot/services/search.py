"""Searching the documents, past conversations and daily logs, as far as one user may see them."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from memorybot.errors import StoreError
from memorybot.events import Events, Notice, Result, Steps
from memorybot.memory.daily_log import DailyLog, parse_day
from memorybot.text import short_name, storable
from memorybot.types import OWNER, Passage
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.memory.recall import Excerpt
    from memorybot.retrieval.query import Query
    from memorybot.storage.protocols import Scope


def find_passages(
    workspace: Workspace, user: str, store: str, text: str, limit: int, *, memory: bool
) -> Steps[list[Passage]]:
    """What the first turn of a conversation would retrieve from the documents or, with `memory`, from the past."""
    from memorybot.retrieval.query import Query

    query = Query(storable(text))
    if not query.text.strip():
        return []
    if memory:
        excerpts = yield from recall_conversations(workspace, workspace.memory.scope(user, store), store, query, limit)
        return [excerpt.passage for excerpt in excerpts]
    if not workspace.stores.has(store):
        others = f" The stores are: {', '.join(workspace.stores.names())}." if user == OWNER else ""
        yield Notice(f"There is no store {store}.{others}")
        return []
    return (yield from search_documents(workspace, user, store, query, limit))


def search_documents(workspace: Workspace, user: str, name: str, query: "Query", limit: int) -> Steps[list[Passage]]:
    """Embed what is new in a store, and search it. Service callers get file names, since paths are private."""
    if not (user == OWNER or name == workspace.settings.default_store or workspace.stores.has(name)):
        raise StoreError(f"There is no store {name}.", "Create it, or start the service on another.")
    store = workspace.stores.open(name)
    if limit == 0:
        return []
    yield from store.corpus.embed_new(query)
    found = yield from store.search(query, limit)
    return found if user == OWNER else [replace(one, source=short_name(one.source)) for one in found]


def recall_conversations(
    workspace: Workspace, scope: "Scope", store: str, query: "Query", limit: int, excluded: Collection[int] = ()
) -> Steps[list["Excerpt"]]:
    """Split and embed the newest messages, and recall from up to `limit` conversations."""
    memory = workspace.memory
    if limit == 0:
        return []
    yield from memory.split_messages()
    yield from memory.corpus.embed_new(query)
    return (yield from memory.recall(query, scope, store, limit, excluded))


def read_logs(log: DailyLog, day: str, words: str) -> Events:
    """Show a day's log, by default the latest, or the entries that hold all the words."""
    known = log.days()
    days = [parse_day(day)] if day else known if words else known[-1:]
    entries = list(log.search(words, days))
    if entries:
        yield Result("".join(entries).rstrip())
    elif words:
        yield Notice("No exchange in the logs holds those words.")
    else:
        yield Notice(
            f"There is no log for {days[0]}. The latest is {known[-1]}." if known else "There are no logs yet."
        )
