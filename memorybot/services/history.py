"""Importing the chat history of another program, and exporting our own."""

import tempfile
from pathlib import Path

from memorybot.dialog import Dialog
from memorybot.errors import SourceError
from memorybot.events import Events, Progress, Result
from memorybot.services.followed_history import take_up_histories
from memorybot.services.indexing import index_waiting
from memorybot.services.merging import merge_history
from memorybot.services.node_import import import_node, offer_node_settings
from memorybot.services.output_files import write_file
from memorybot.text import count
from memorybot.types import OWNER
from memorybot.workspace import Workspace


def import_history(workspace: Workspace, store: str, path: Path, dialog: Dialog) -> Events:
    """Import exports, transcripts or a Node.js memorybot's folder. What names no store goes to `store`."""
    from memorybot.ingest.history.files import read_history
    from memorybot.ingest.history.node import NodeFolder

    if not path.exists():
        raise SourceError(f"There is no {path}.", "Check the path.")
    if path.is_dir() and (node := NodeFolder.find(path.resolve())):
        yield from offer_node_settings(workspace, node, dialog, lambda: import_node(workspace, store, node, dialog))
        return
    yield Progress(f"Reading {path.name}")
    yield from merge_history(workspace, store, read_history(path, workspace.settings.limits))
    yield from index_waiting(workspace, [workspace.memory.corpus], dialog)


def export_history(workspace: Workspace, path: Path, dialog: Dialog) -> Events:
    """Write the owner's conversations and facts as JSON Lines."""
    from memorybot.ingest.history import jsonl

    def write() -> Events:
        yield from take_up_histories(workspace)
        written, private = 0, workspace.memory.private_stores(OWNER)
        # A scratch folder beside it, so that a failure leaves an older export as it was.
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".export") as scratch:
            new = Path(scratch, path.name)
            new.touch(mode=0o600)
            with new.open("w", encoding="utf-8", newline="\n") as file:
                for said in workspace.memory.conversations.all_messages(OWNER):
                    is_private = said.conversation.store in private
                    file.write(jsonl.write(said.conversation, said.message, said.origin, is_private=is_private))
                    written += 1
                facts = workspace.memory.facts.record.all(OWNER)
                file.writelines(jsonl.write_fact(fact, is_private=fact.store in private) for fact in facts)
            new.replace(path)
        and_facts = f" and {count(len(facts), 'fact')}" if facts else ""
        yield Result(f"Exported {count(written, 'message')}{and_facts} to {path}.")

    yield from write_file(path, "history.jsonl", write, dialog)
