"""Commands on whole context stores."""

from memorybot.chat.state import ChatState
from memorybot.commands.conversation import announce_conversation
from memorybot.commands.registry import command, split_arguments, whole_argument
from memorybot.errors import StoreError, UsageError
from memorybot.events import Events, Failure, Result, Table
from memorybot.services.stores import open_store
from memorybot.text import count, file_size


@command("/change-context-store", "/ccs", takes="[NAME]", completes="store")
def change_context_store(state: ChatState, argument: str) -> Events:
    """Switch to a store, or create it. Its own conversation goes on."""
    if argument:
        state.switch_store(whole_argument(argument))
        yield from open_store(state)
        yield from announce_conversation(state)
    yield Result(f"The current store is {state.store_name}.")


@command("/list-context-stores", "/lcs")
def list_context_stores(state: ChatState, _: str) -> Events:
    """List the stores. Each has its sources, passages, size and embedder."""
    stores = state.workspace.stores
    rows = []
    for name in stores.names():
        try:
            store = stores.open(name)
            sizes = (f"{store.sources.count():,}", f"{store.corpus.record.count():,}", file_size(store.database.size()))
            rows.append(
                (
                    f"{name} (current)" if name == state.store_name else name,
                    *sizes,
                    store.corpus.embedding.record.embedder() or "-",
                )
            )
        except StoreError as error:
            yield Failure(error)
    yield Table(("store", "sources", "passages", "size", "embedder"), tuple(rows))


@command("/rename-store", takes="[OLD] NEW", completes="store")
def rename_store(state: ChatState, argument: str) -> Events:
    """Rename a store. By default it is the current one. Its conversations go with it."""
    names = split_arguments(argument)
    if len(names) not in (1, 2):
        raise UsageError("/rename-store takes one name or two.", "Quote a name that has spaces.")
    workspace = state.workspace
    old = _existing(state, names[0]) if len(names) == 2 else state.store_name
    new = workspace.resolve_store(names[-1])
    if new == old:  # only the letter case differs
        new = names[-1]
    elif new in workspace.store_names():
        raise UsageError(f"There is already a store {new}.", "Choose another name.")
    workspace.stores.rename(old, new)
    workspace.memory.rename_store(state.user, old, new)
    if old == state.store_name:
        state.switch_store(new)
    yield Result(f"The store {old} is now {new}.")


@command("/delete-store", takes="NAME [--conversations]", completes="store")
def delete_store(state: ChatState, argument: str) -> Events:
    """Delete a store. With --conversations, yours in it go too. Your files and logs stay."""
    rest, flag, after = argument.partition("--conversations")
    name = _existing(state, whole_argument(f"{rest}{after}".strip()))
    workspace = state.workspace
    conversations = count(workspace.memory.conversations.size(state.user, name)[0], "conversation")
    what = f"the store {name} and its {conversations}" if flag else f"the store {name}, keeping its {conversations}"

    def delete() -> Events:
        workspace.stores.delete(name)
        if flag:
            workspace.memory.erase(state.user, name)
        yield Result(f"Deleted {what}.")
        if name == state.store_name:
            state.leave_conversation()
            yield from change_context_store(state, f'"{workspace.settings.default_store}"')

    yield from state.confirm(f"Delete {what}?", delete)


def _existing(state: ChatState, name: str) -> str:
    name = state.workspace.resolve_store(name)
    if not state.workspace.stores.has(name):
        raise UsageError(f"There is no store {name}.", "/lcs lists them.")
    return name
