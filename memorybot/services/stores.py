"""What happens whenever a store comes into use. Its failures do not fail the user's own request."""

from memorybot.chat.state import ChatState
from memorybot.commands.indexing import index_waiting
from memorybot.errors import IndexDownError
from memorybot.events import Event, Events, Failure, Notice, Result
from memorybot.types import OWNER


def open_store(state: ChatState) -> Events:
    from memorybot.documents.sync import sync

    _ = state.preferences  # from the memory, so that a home of a newer format is refused before any store changes
    yield from state.create_store()
    ingestion = state.ingestion()
    default_store = state.workspace.settings.default_store
    yield from _aside(sync(ingestion, state.workspace.stores, default_store, outside_docs=False))
    report = ingestion.report
    yield from notice_node_files(state)
    yield from _aside(index_waiting(state, [ingestion.store.corpus], may_ask=False))
    if report.added or report.updated or report.removed:
        yield Notice(f"Store {ingestion.store.name}, from docs/: {report}.")


def notice_node_files(state: ChatState) -> Events:
    """Import a Node.js memorybot's db/ and memory/ that were copied into the home, once for each state of them."""
    workspace, settings = state.workspace, state.workspace.settings
    folders = [settings.stores_dir, *settings.stores_dir.glob("*/"), settings.memory_dir]
    files = [folder / "docstore.json" for folder in folders]
    found = {str(path): path.stat().st_size for path in files if path.is_file()}
    if not found or found.items() <= workspace.memory.settings.all(OWNER).get("node_files", {}).items():
        return
    from memorybot.commands.transfer import import_node
    from memorybot.ingest.history.node import NodeFolder

    yield Notice("This home holds files of the Node.js memorybot. Importing them; they stay as they are.")
    seen = workspace.memory.settings.all(OWNER).get("node_files", {})
    changed = [path for path in files if path.is_file() and seen.get(str(path)) != found[str(path)]]
    folder = NodeFolder(settings.home, settings.stores_dir, settings.memory_dir, only=changed)
    yield from _aside(import_node(state, folder, may_ask=False))
    workspace.memory.settings.set(OWNER, "node_files", found)


def _aside(work: Events) -> Events:
    def as_notice(event: Event) -> Event:
        if isinstance(event, Failure):
            return Notice(str(event.error))
        return Notice(event.text) if isinstance(event, Result) else event

    # An index that is down is reported by the search that misses it.
    yield from map(as_notice, (one for one in work if not isinstance(getattr(one, "cause", None), IndexDownError)))
