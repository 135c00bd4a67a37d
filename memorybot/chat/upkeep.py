"""The work after a turn. It never delays a turn or an exit, and the next start picks up what is left."""

from contextlib import suppress

from memorybot.background import Background
from memorybot.errors import MemorybotError, ProviderError
from memorybot.events import Events, Notice
from memorybot.workspace import Workspace


def start_upkeep(workspace: Workspace) -> None:
    earlier = workspace.upkeep
    if earlier is None or earlier.done:
        workspace.upkeep = workspace.run_in_background(_upkeep(workspace, earlier))


def _upkeep(workspace: Workspace, earlier: Background | None) -> Events:
    if earlier:
        yield from earlier.take()  # what nobody has read yet
    try:
        memory = workspace.memory
        yield from memory.split_messages()
        # Nothing is lost when this fails, and a search that is affected says so itself.
        with suppress(ProviderError):
            if not memory.corpus.embedding.backlog.cost_to_confirm(workspace.tokens):
                yield from memory.corpus.embedding.backlog.run()
        yield from memory.corpus.catch_up()
    except MemorybotError as error:
        yield Notice(str(error))
