"""Opening, renaming and deleting context stores."""

from collections.abc import Callable

from memorybot.dialog import Dialog
from memorybot.errors import UsageError
from memorybot.events import Events, Notice, Result
from memorybot.services.node_import import import_copied_files
from memorybot.services.syncing import refresh
from memorybot.text import count, some_of
from memorybot.types import OWNER
from memorybot.workspace import Workspace


def open_store(workspace: Workspace, name: str) -> Events:
    """Bring a store into use: create it if it is new, take up the changes in its files, and index what is waiting."""
    _ = workspace.memory  # so that a home of a newer format is refused before any store changes
    if not workspace.stores.has(name):
        yield from _create_store(workspace, name)
    yield from refresh(workspace, name, before_embedding=import_copied_files(workspace, name), is_start=True)


def rename_store(workspace: Workspace, old: str, wanted: str) -> str:
    """Rename a store, with its conversations, and return its new name."""
    new = workspace.resolve_store(wanted)
    if new == old:  # only the letter case differs
        new = wanted
    elif new in workspace.store_names():
        raise UsageError(f"There is already a store {new}.", "Choose another name.")
    memory = workspace.memory
    # First, so that no kill can leave it open. The old name stays private, for whatever is still written under it.
    memory.store_moves.extend_walls(old, new)
    with memory.drafts.paused():
        workspace.stores.rename(old, new)
        memory.store_moves.add(old, new)
        memory.conversations.rename_store(old, new)
    if (workspace.settings.home / "uploads" / old).is_dir():
        from memorybot.documents.sync.uploads import gather_uploads

        store = workspace.stores.open(new)
        gather_uploads(store, store.sources.entries(of_this_home=True), workspace.settings.home, workspace.stores)
    return new


def delete_store(
    workspace: Workspace, name: str, dialog: Dialog, *, with_conversations: bool, then: Callable[[], Events]
) -> Events:
    """Delete a store once that is confirmed, and go on with `then`."""
    from memorybot.services.own_copies import name_copies

    conversations = count(workspace.memory.conversations.size(OWNER, name)[0], "conversation")
    what = f"the store {name}{' and' if with_conversations else ', keeping'} its {conversations}"
    moves = workspace.memory.store_moves.count()

    def delete() -> Events:
        now = workspace.memory.store_moves.follow(name, moves)
        if now.is_deleted or now.name != name:
            raise UsageError(f"The store {name} was renamed or deleted meanwhile.", "/lcs lists the stores.")
        if with_conversations:  # first, so that after any failure the store is there to name again
            workspace.memory.erase(OWNER, name)
        workspace.stores.delete(name)
        workspace.memory.store_moves.add(name)
        if with_conversations:
            workspace.daily_log.erase_store_names([name])
        yield Result(f"Deleted {what}.")
        if any((uploads := workspace.settings.home / "uploads" / name).glob("*")):
            yield Notice(f"The files that were uploaded to it are left in {uploads}. No store takes them up by itself.")
        yield from then()
        yield from name_copies(workspace.settings)

    yield from dialog.confirm(f"Delete {what}?", delete)


def existing_store(workspace: Workspace, name: str) -> str:
    """A store's name as it is spelled on record. Raises if there is no such store."""
    name = workspace.resolve_store(name)
    if not workspace.stores.has(name):
        raise unknown_store(workspace, name)
    return name


def unknown_store(workspace: Workspace, name: str) -> UsageError:
    """The error for a wrong name. It lists the default store too, which is created when it is first used."""
    names = list(dict.fromkeys([workspace.settings.default_store, *workspace.store_names()]))
    return UsageError(f"There is no store {name}.", f"The stores are: {some_of(names, 20)}.")


def _create_store(workspace: Workspace, name: str) -> Events:
    """Create a store, and say what that means for recall."""
    workspace.stores.open(name)
    if name in workspace.memory.private_stores(OWNER):
        yield Notice(f"Created the store {name}. It is private, as the last of that name was.")
    elif name != workspace.settings.default_store:
        yield Notice(f"Created the store {name}. Other stores can recall its conversations; /private walls it off.")
