"""Loads models and indexes ahead of the first turn. It sends nothing anywhere."""

from contextlib import suppress

from memorybot.errors import MemorybotError
from memorybot.events import finish
from memorybot.services.search import find_passages
from memorybot.types import OWNER
from memorybot.workspace import Workspace

_ROOMY_TOKENS = 10_000  # in such a budget, a first turn does without tiktoken's vocabulary


def warm_up(workspace: Workspace, store: str) -> None:
    """Load what a turn in this store needs. A wrong setting is left for that turn to report."""
    if workspace.settings.max_prompt_tokens < _ROOMY_TOKENS:
        workspace.tokens.load(wait=1)
    with suppress(MemorybotError):
        workspace.models.chat.warm_up()
    for corpus in (workspace.stores.open(store).corpus, workspace.memory.corpus):
        with suppress(MemorybotError):
            corpus.embedding.embedder().warm_up()
    # A search's first run is its slowest. Small talk is not embedded.
    with suppress(MemorybotError):
        for memory in (False, True):
            finish(find_passages(workspace, OWNER, store, "hello", 1, memory=memory))
