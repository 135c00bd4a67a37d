"""Finds the changes in docs/, which all stores of a home share."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from memorybot.config import Settings
from memorybot.documents.ingestion import as_docs_path, digest, file_in_docs, file_key, is_stand_in, key_of
from memorybot.documents.store import ContextStore
from memorybot.documents.stores import ContextStores
from memorybot.documents.sync.changes import Changes, File, is_deleted
from memorybot.errors import StoreError
from memorybot.events import Notice
from memorybot.ingest.files import FoundFile, scan
from memorybot.storage.sql.documents import SourceEntry
from memorybot.text import count


def check_docs(
    changes: Changes, entries: Sequence[SourceEntry], all_stores: ContextStores, settings: Settings, is_first_run: bool
) -> None:
    """Compare docs/ with the entries that have a path in it."""
    store, docs_dir = changes.ingestion.store, settings.docs_dir
    stored = [entry for entry in entries if entry.file_state]
    found = {_name(file, docs_dir): file for file in scan(docs_dir, docs_dir)} if docs_dir.is_dir() else {}
    # Within the home, an empty docs/ cannot be an unplugged drive.
    is_unplugged = not found and not docs_dir.is_relative_to(settings.home)
    if not docs_dir.is_dir() or (is_unplugged and not any(os.path.exists(entry.key) for entry in stored)):
        if stored:
            kept = f"The store keeps its {count(len(stored), 'source')}."
            changes.events.append(
                Notice(f"The folder {docs_dir} is {'empty' if docs_dir.is_dir() else 'missing'}. {kept}")
            )
        return
    _check_stored(changes, stored, found)
    awaited = dict.fromkeys(file_in_docs(entry.docs_path, docs_dir) for entry in entries if is_stand_in(entry))
    changes.changed += (File(str(path)) for path in awaited if os.path.isfile(path))

    known = {entry.docs_path for entry in entries}
    new = {name: Path(file.path) for name, file in found.items() if name not in known}
    if new:
        others = [] if is_first_run else [name for name in all_stores.names() if name != store.name]
        new = _in_no_store(new, chain([store], _sound(all_stores, others)))
        if store.name == settings.default_store and not others:
            changes.new += (
                File(str(path)) for name, path in new.items() if not changes.is_passed_over(name, str(path))
            )
        else:
            changes.unclaimed += (File(str(path)) for path in new.values())


def _name(file: FoundFile, docs_dir: Path) -> str:
    return as_docs_path(file.path[len(str(docs_dir)) :].lstrip(os.sep).replace(os.sep, "/") or ".")


def _check_stored(changes: Changes, entries: Sequence[SourceEntry], found: dict[str, FoundFile]) -> None:
    sources, docs_dir = changes.ingestion.store.sources, changes.ingestion.docs_dir
    relocated: dict[str, SourceEntry] = {}
    taken: set[str] = set()
    for entry in entries:
        if file := found.get(entry.docs_path):
            path, key = file.path, key_of(file.real_path)
        else:  # it may be ignored, and have been added by name
            path = str(file_in_docs(entry.docs_path, docs_dir))
            key = file_key(Path(path))
        if not file.is_unlisted_folder if file else os.path.isfile(path):
            if key != entry.key and key not in taken and not sources.get(key):  # the home was moved or copied
                relocated[entry.key] = replace(entry, key=key)
                taken.add(key)
            changes.check(relocated.get(entry.key, entry), path)
        elif is_deleted(Path(path)) and is_deleted(Path(entry.key)):
            changes.deleted.append(entry)
    sources.update(relocated)


def _sound(all_stores: ContextStores, names: Iterable[str]) -> Iterator[ContextStore]:
    for name in names:
        with suppress(StoreError):  # it says so when it is used, and must not stop another's start
            yield all_stores.open(name)


def _holds(store: ContextStore, keys: Collection[str], path: Path) -> bool:
    """Whether a store has this file. Another home's file of the same path counts only if its content is the same."""
    if (key := file_key(path)) not in keys:
        return False
    theirs = store.sources.in_other_docs(key)
    return theirs is None or (os.access(path, os.R_OK) and theirs.digest == digest(path.read_bytes()))


def _in_no_store(new: dict[str, Path], stores: Iterable[ContextStore]) -> dict[str, Path]:
    """Those of the files in docs/ that none of the stores holds or had removed."""
    for store in stores:
        entries = store.sources.entries(of_this_home=True)
        removed = {docs_path for docs_path, file in store.folders.excluded().items() if not file.file_state}
        known, keys = removed | {entry.docs_path for entry in entries}, set(store.sources.all_keys().values())
        new = {name: path for name, path in new.items() if name not in known and not _holds(store, keys, path)}
        if not new:
            break  # the other stores need not be opened
    return new
