"""Loads models and indexes ahead of the first turn. It sends nothing anywhere."""

from contextlib import suppress

from memorybot.errors import MemorybotError
from memorybot.events import finish
from memorybot.services.search import SearchOptions, find_passages, open_library
from memorybot.types import OWNER
from memorybot.workspace import Workspace

_ROOMY_TOKENS = 10_000  # in such a budget, a first turn does without tiktoken's vocabulary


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
