"""Commands on whole context stores."""

from memorybot.chat.state import ChatState
from memorybot.commands.conversation import announce_conversation
from memorybot.commands.documents import open_store
from memorybot.commands.registry import command, whole_argument
from memorybot.errors import StoreError
from memorybot.events import Events, Failure, Result, Table
from memorybot.text import file_size


@command("/change-context-store", "/ccs", takes="[NAME]", completes="store")
def change_context_store(state: ChatState, argument: str) -> Events:
    """Switch to a store, or create it, and to that store's conversation."""
    if argument:
        state.switch_store(whole_argument(argument))
        yield from open_store(state)
        yield from announce_conversation(state)
    yield Result(f"The current store is {state.store_name}.")


@command("/list-context-stores", "/lcs")
def list_context_stores(state: ChatState, _: str) -> Events:
    """List the stores, each with its sources, passages, size and embedder."""
    library = state.workspace.library
    rows = []
    for name in library.names():
        try:
            store = library.open(name)
            record = store.corpus.record
            sizes = (f"{store.sources.count():,}", f"{record.count():,}", file_size(store.size_on_disk()))
            rows.append((f"{name} (current)" if name == state.store_name else name, *sizes, record.embedder() or "-"))
        except StoreError as error:
            yield Failure(error)
    yield Table(("store", "sources", "passages", "size", "embedder"), tuple(rows))
