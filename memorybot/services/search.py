"""Searching the documents, past conversations and daily logs, as far as one user may see them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from memorybot.errors import StoreError, UsageError
from memorybot.events import Events, Notice, Result, Steps
from memorybot.memory.daily_log import DailyLog, parse_day
from memorybot.text import storable
from memorybot.types import OWNER, Passage
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.documents.attachments import Attachment
    from memorybot.documents.library import Library
    from memorybot.memory.recall import Excerpt
    from memorybot.retrieval.query import Query
    from memorybot.storage.protocols import Scope


@dataclass(frozen=True)
class SearchOptions:
    """How a person or a program narrows a search. The days are for the memory, and `source` for the documents."""

    memory: bool = False
    source: str = ""
    exact: bool = False
    since: str = ""
    until: str = ""


def open_library(
    workspace: Workspace, user: str, store: str, attachments: Sequence["Attachment"] = (), *, has_lookups: bool = False
) -> "Library":
    """A store as one user may see it. Paths are private, so callers get file names or, with lookups, unique names."""
    from memorybot.documents.library import Library

    workspace.stores.check_not_gone(store)
    if not (user == OWNER or store == workspace.settings.default_store or workspace.stores.has(store)):
        raise StoreError(f"There is no store {store}.", "Create it, or start the service on another.")
    shows: Literal["path", "name", "file name"] = "path" if user == OWNER else "name" if has_lookups else "file name"
    return Library(workspace.stores.open(store), attachments, shows=shows)


def find_passages(
    workspace: Workspace,
    user: str,
    store: str,
    text: str,
    limit: int,
    options: SearchOptions,
    library: Callable[[], "Library"],
) -> Steps[list[Passage]]:
    """What the first turn of a conversation would retrieve or, if the options narrow it, what a lookup would."""
    from memorybot.retrieval.query import Query

    query = Query(storable(text))
    if options.memory or options.since or options.until:
        return [
            excerpt.passage for excerpt in (yield from _find_in_memory(workspace, user, store, query, limit, options))
        ]
    if not query.text.strip():
        return []
    workspace.stores.check_not_gone(store)
    if not workspace.stores.has(store):
        others = f" The stores are: {', '.join(workspace.stores.names())}." if user == OWNER else ""
        yield Notice(f"There is no store {store}.{others}")
        return []
    if not (options.source or options.exact):
        return (yield from search_documents(library(), query, limit))
    from memorybot.services.lookups.context import LookupContext
    from memorybot.services.lookups.search import search

    context = LookupContext(workspace, user, library(), limit=limit)
    yield from () if options.exact else context.library.store.corpus.embed_new(query)
    result = yield from search(context, query.text, options.source, options.exact)
    if options.exact:
        yield Result(result.before)
    return list(result.passages)


def _find_in_memory(
    workspace: Workspace, user: str, store: str, query: "Query", limit: int, options: SearchOptions
) -> Steps[Sequence["Excerpt"]]:
    if options == SearchOptions(memory=True):
        scope = workspace.memory.scope(user, store)
        return (yield from recall_conversations(workspace, scope, store, query, limit)) if query.text.strip() else []
    from memorybot.memory.browsing import PastConversations
    from memorybot.memory.recall import in_time_order
    from memorybot.retrieval.phrase import Phrase
    from memorybot.services.lookups.recall import in_brief, message_filter

    if options.source:
        raise UsageError(
            "--source narrows the documents, and not the conversations.", "Leave out the one or the other."
        )
    past, wanted = PastConversations(workspace.memory, user, store), message_filter(options.since, options.until)
    yield from workspace.memory.split_messages()
    if options.exact:
        return in_time_order((yield from past.holding(Phrase(query.text), wanted)))
    if query.text.strip():
        return (yield from recall_conversations(workspace, past.narrowed(wanted), store, query, limit))
    return in_time_order([one for span in past.conversations(wanted) for one in in_brief(past, span, wanted)])


def search_documents(library: "Library", query: "Query", limit: int) -> Steps[list[Passage]]:
    """Embed what is new in a store, and search it."""
    if limit == 0:
        return []
    yield from library.store.corpus.embed_new(query)
    return (yield from library.search(query, limit))


def recall_conversations(
    workspace: Workspace, scope: "Scope", store: str, query: "Query", limit: int, excluded: Collection[int] = ()
) -> Steps[list["Excerpt"]]:
    """Split and embed the newest messages, and recall what `/mc limit` allows in the prompt's usual budget."""
    memory = workspace.memory
    if limit == 0:
        return []
    yield from memory.split_messages()
    yield from memory.corpus.embed_new(query)
    settings = workspace.settings
    budget = min(settings.usual_prompt_tokens, workspace.models.prompt_budget(settings.max_answer_tokens))
    return (yield from memory.recall(query, scope, store, limit, excluded, budget))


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
