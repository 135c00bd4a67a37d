"""Looks after the files that were added as copies, from outside docs/ and the followed folders."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memorybot.documents.ingestion import Ingestion, content_of, file_key
from memorybot.documents.sync.changes import Changes, read_content
from memorybot.storage.sql.documents import SourceEntry


def check_copies(changes: Changes, entries: Sequence[SourceEntry]) -> None:
    for entry in entries:
        if not os.path.isfile(entry.key):
            changes.missing.append(entry)
        elif changes.depth != "followed":
            changes.check(entry, entry.key, is_copy=True)


def find_own_uploads(ingestion: Ingestion, entries: Sequence[SourceEntry], home: Path) -> list[SourceEntry]:
    """Point the uploads of a moved or restored home at its own uploads/. Returns the entries as they are then."""
    sources, marker = ingestion.store.sources, f"{os.sep}uploads{os.sep}"
    relocated: dict[str, SourceEntry] = {}
    taken = {entry.key for entry in entries}
    for entry in entries:
        _, is_upload, name = entry.key.rpartition(marker)
        if not is_upload or not entry.file_state or entry.docs_path or entry.folder:
            continue
        path = home / "uploads" / name
        if not os.path.isfile(path) or (key := file_key(path)) in taken or sources.get(key):
            continue
        if read_content(str(path))[0] == content_of(entry.digest):
            relocated[entry.key] = replace(entry, key=key)
            taken.add(key)
    sources.update(relocated)
    return [relocated.get(entry.key, entry) for entry in entries]
