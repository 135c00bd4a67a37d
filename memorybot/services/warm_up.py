"""Loads models and indexes ahead of the first turn. It sends nothing anywhere."""

from collections.abc import Callable
from contextlib import suppress

from memorybot.errors import MemorybotError
from memorybot.events import Events, Progress, finish
from memorybot.services.search import SearchOptions, find_passages, open_library
from memorybot.types import OWNER
from memorybot.workspace import Workspace

_ROOMY_TOKENS = 10_000  # in such a budget, a first turn does without tiktoken's vocabulary


def start_loading_models(workspace: Workspace, *, embedder: bool) -> None:
    """Load the usual embedder and the chat client in threads, where their native code runs on another core.

    Their libraries are imported in this thread: two threads that import only take turns, and are slower than one.
    """
    from memorybot.models.endpoints import COMPATIBLE_PROVIDERS
    from memorybot.models.providers import is_embedded

    models = workspace.models
    with suppress(MemorybotError):
        if embedder and is_embedded(models.preferred_embedder):
            import onnxruntime  # noqa: F401
            import tokenizers  # noqa: F401
        if embedder:
            workspace.run_in_background(_quietly(models.embedder(models.preferred_embedder).warm_up))
    with suppress(MemorybotError):
        if workspace.settings.provider in COMPATIBLE_PROVIDERS:
            import memorybot.models.connection  # noqa: F401
        workspace.run_in_background(_quietly(models.chat.warm_up))


def index_last_exchange(workspace: Workspace) -> Events:
    """Index the messages that an earlier run has recorded, as a recall would first. A failure is left for that."""
    from memorybot.storage.sql.waiting import waiting_at_most

    with suppress(MemorybotError, OSError), waiting_at_most():
        yield from workspace.memory.split_messages()
        yield from (event for event in workspace.memory.corpus.catch_up() if isinstance(event, Progress))


def warm_up(workspace: Workspace, store: str) -> None:
    """Load what a turn in this store needs. A wrong setting is left for that turn to report."""
    from memorybot.services.lookups.registry import ON_DOCUMENTS, ON_MEMORY

    if workspace.settings.max_prompt_tokens < _ROOMY_TOKENS:
        workspace.tokens.load(wait=1)
    with suppress(MemorybotError):
        workspace.models.chat.warm_up()
    for corpus in (workspace.stores.open(store).corpus, workspace.memory.corpus):
        with suppress(MemorybotError):
            corpus.embedding.embedder().warm_up()
    # A search's first run is its slowest. A text without a word is not embedded.
    with suppress(MemorybotError):
        library = open_library(workspace, OWNER, store)
        _ = library.catalog, [lookup.spec for lookup in (*ON_DOCUMENTS, *ON_MEMORY)]
        for memory in (False, True):
            finish(find_passages(workspace, OWNER, store, "...", 1, SearchOptions(memory), lambda: library))


def _quietly(load: Callable[[], None]) -> Events:
    """A call as a job. The turn itself reports a setting that is wrong."""
    with suppress(MemorybotError):
        load()
    yield from ()
