"""Commands on whole context stores."""

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import split_arguments, whole_argument
from memorybot.commands.conversation import announce_conversation
from memorybot.commands.registry import command
from memorybot.errors import StoreError, UsageError
from memorybot.events import Events, Failure, Result, Table
from memorybot.services import stores
from memorybot.text import file_size


@command("/change-context-store", "/ccs", takes="[NAME]", completes="store")
def change_context_store(state: SessionState, argument: str) -> Events:
    """Switch to a store, or create it. Its own conversation goes on."""
    if argument:
        state.user.switch_store(whole_argument(argument))
        yield from stores.open_store(state.workspace, state.user.store_name)
        yield from announce_conversation(state)
    yield Result(f"The current store is {state.user.store_name}.")


@command("/list-context-stores", "/lcs")
def list_context_stores(state: SessionState, _: str) -> Events:
    """List the stores. Each has its sources, passages, size and embedder."""
    rows = []
    for name in state.workspace.stores.names():
        try:
            store = state.workspace.stores.open(name)
            sizes = (f"{store.sources.count():,}", f"{store.corpus.record.count():,}", file_size(store.database.size()))
            rows.append(
                (
                    f"{name} (current)" if name == state.user.store_name else name,
                    *sizes,
                    store.corpus.embedding.record.embedder() or "-",
                )
            )
        except StoreError as error:
            yield Failure(error)
    yield Table(("store", "sources", "passages", "size", "embedder"), tuple(rows))


@command("/rename-store", takes="[OLD] NEW", completes="store")
def rename_store(state: SessionState, argument: str) -> Events:
    """Rename a store. By default it is the current one. Its conversations go with it."""
    names = split_arguments(argument)
    if len(names) not in (1, 2):
        raise UsageError("/rename-store takes one name or two.", "Quote a name that has spaces.")
    old = stores.existing_store(state.workspace, names[0] if len(names) == 2 else state.user.store_name)
    new = stores.rename_store(state.workspace, old, names[-1])
    state.user.follow_store()
    yield Result(f"The store {old} is now {new}.")


@command("/delete-store", takes="NAME [--conversations]", completes="store")
def delete_store(state: SessionState, argument: str) -> Events:
    """Delete a store. With --conversations, yours in it go too. Your files and logs stay."""
    rest, flag, after = argument.partition("--conversations")
    name = stores.existing_store(state.workspace, whole_argument(f"{rest}{after}".strip()))

    def leave_it() -> Events:
        if name == state.user.store_name:
            state.user.leave_conversation()
            yield from change_context_store(state, f'"{state.workspace.settings.default_store}"')

    yield from stores.delete_store(state.workspace, name, state.dialog, with_conversations=bool(flag), then=leave_it)
