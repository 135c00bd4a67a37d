"""Keeps a store's uploads in the home's uploads/STORE/, after a rename of the store or a move of the home."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memorybot.config import make_private_folder
from memorybot.documents.ingestion import Ingestion, content_of, file_key, mark_replies
from memorybot.documents.store import ContextStore
from memorybot.documents.stores import ContextStores
from memorybot.documents.sync.changes import read_content
from memorybot.storage.sql.documents import SourceEntry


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


def gather_uploads(
    store: ContextStore, entries: Sequence[SourceEntry], home: Path, all_stores: ContextStores
) -> list[SourceEntry]:
    """Bring uploads from the folder of the store's former name to its own. Returns the entries as they are then.

    The next upload of a file then finds it there, and is not a second source. One that is doubled is merged.
    """
    uploads = (home / "uploads").resolve()
    prefix, own = os.path.join(uploads, ""), os.path.join(uploads, store.name, "")
    now = {entry.key: entry for entry in entries}
    for entry in entries:
        if not entry.key.startswith(prefix) or entry.key.startswith(own) or entry.docs_path or entry.folder:
            continue
        old = Path(entry.key)
        new = uploads / store.name / old.name
        if old.parent.parent != uploads or not _copy(entry, old, new) or (key := file_key(new)) == entry.key:
            continue
        if store.sources.get(key):
            mark_replies(store, [entry.key])
            store.sources.remove([entry.key])
        else:
            now[key] = replace(entry, key=key)
            store.sources.update({entry.key: now[key]})
        del now[entry.key]
        with suppress(OSError):  # last, so that a kill leaves no source without its file
            if not (all_stores.has(old.parent.name) or old.samefile(new)):  # a new store of that name may use it
                old.unlink()
                old.parent.rmdir()
    return list(now.values())


def _copy(entry: SourceEntry, old: Path, new: Path) -> bool:
    """Whether `new` is this upload now. It never takes the place of a different file."""
    if new.exists():
        return read_content(str(new))[0] == content_of(entry.digest)
    partial = new.with_name(f".{new.name}.part")
    try:
        if not old.is_file():
            return False
        make_private_folder(new.parent)
        shutil.copy2(old, partial)
        partial.replace(new)
    except OSError:  # a full disk or a read-only home: it stays where it is, until a later sync
        with suppress(OSError):
            partial.unlink()
        return False
    return True
