"""Brings a store into step with the files that it was made from."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from memorybot.documents.ingestion import (
    Ingestion,
    digest,
    file_in_docs,
    file_key,
    file_state,
    is_stand_in,
    last_failure,
    path_in_docs,
)
from memorybot.documents.store import ContextStore
from memorybot.documents.stores import ContextStores
from memorybot.errors import StoreError
from memorybot.events import Events, Notice, Steps
from memorybot.ingest.files import walk
from memorybot.storage.sql.documents import SourceEntry
from memorybot.text import count, some_of


def sync(ingestion: Ingestion, all_stores: ContextStores, default_store: str, *, outside_docs: bool) -> Events:
    """Follow the changes in docs/ and, with `outside_docs`, those of files added from elsewhere."""
    store, docs_dir = ingestion.store, ingestion.docs_dir
    entries = store.sources.entries(of_this_home=True)
    files = [entry for entry in entries if entry.file_state]
    in_docs = [entry for entry in files if entry.docs_path]
    changed = yield from _check_outside(ingestion, [entry for entry in files if not entry.docs_path], outside_docs)
    to_add: list[Path] = []
    loaded = f"docs_loaded{store.database.home}"
    is_first_run = store.name == default_store and not store.database.meta(loaded)

    if docs_dir.is_dir():
        changed += yield from _check_docs(ingestion, in_docs)
        awaited = (file_in_docs(entry.docs_path, docs_dir) for entry in entries if is_stand_in(entry))
        changed += filter(os.path.isfile, dict.fromkeys(awaited))
        others = [] if is_first_run else [name for name in all_stores.names() if name != store.name]
        new = _new_files(docs_dir, chain([store], _sound(all_stores, others)))
        if store.name == default_store and not others:
            to_add = new
        elif new:
            names = some_of([path.relative_to(docs_dir).as_posix() for path in new])
            yield Notice(f"New in docs/ and in no store: {names}. /add-docs adds a file to the current store.")
    elif in_docs:
        yield Notice(f"The folder {docs_dir} is missing. The store keeps its {count(len(in_docs), 'source')}.")

    # A new file that cannot be read is reported once, and not again until it changes or the user asks for a sync.
    unreadable = {} if outside_docs else store.sources.excluded()
    to_add = [path for path in to_add if unreadable.get(path_in_docs(path, docs_dir)) != ingestion.failed_state(path)]
    yield from ingestion.add_files(changed + to_add)
    for path in to_add:
        if str(path) in ingestion.report.skipped and (docs_path := path_in_docs(path, docs_dir)):
            store.sources.exclude(docs_path, ingestion.failed_state(path))
    if is_first_run:
        store.database.set_meta(loaded, "yes")
        if not store.sources.count():
            yield Notice(f"There are no documents in {docs_dir} yet. Put some there, or use /add-docs PATH.")


def _check_outside(ingestion: Ingestion, entries: Sequence[SourceEntry], look_for_changes: bool) -> Steps[list[Path]]:
    missing = {entry.key for entry in entries if not os.path.isfile(entry.key)}
    if missing:
        yield Notice(f"Missing on disk, but kept in the store: {some_of(sorted(missing))}. /remove takes a source out.")
    changed = []
    for entry in entries:
        is_watched = entry.key not in missing and (look_for_changes or last_failure(entry))
        if is_watched and (yield from _has_changed(ingestion, entry, Path(entry.key))):
            changed.append(Path(entry.key))
    return changed


def _check_docs(ingestion: Ingestion, entries: Sequence[SourceEntry]) -> Steps[list[Path]]:
    """Remove the files that were deleted, and return those that may have changed."""
    sources = ingestion.store.sources
    changed, deleted = [], []
    for entry in entries:
        path = file_in_docs(entry.docs_path, ingestion.docs_dir)
        if os.path.isfile(path):
            if (key := file_key(path)) != entry.key and not sources.get(key):  # the home was moved or copied
                sources.update(entry.key, replace(entry, key=key))
            if (yield from _has_changed(ingestion, entry, path)):
                changed.append(path)
        elif _is_deleted(path) and _is_deleted(Path(entry.key)):
            deleted.append(entry.key)
    if deleted:
        sources.remove(deleted)
        ingestion.report.removed += deleted
    return changed


def _has_changed(ingestion: Ingestion, entry: SourceEntry, path: Path) -> Steps[bool]:
    """Whether a file has changed. One that still cannot be read is reported again, as its old text still answers."""
    state, cause = last_failure(entry) or (entry.file_state, "")
    if state != (ingestion.failed_state(path) if cause else file_state(path)):
        return True
    if cause:
        yield ingestion.skip_but_keep(path, cause)
    return False


def _is_deleted(path: Path) -> bool:
    """Whether a file is gone, and not just out of reach on an unplugged disk or in a locked folder."""
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    return nearest != path and os.path.exists(nearest) and os.access(nearest, os.R_OK | os.X_OK)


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


def _new_files(docs_dir: Path, stores: Iterable[ContextStore]) -> list[Path]:
    """The files in docs/ that none of the stores holds or had removed."""
    new = {path_in_docs(path, docs_dir): path for path in walk(docs_dir, docs_dir)}
    for store in stores:
        entries = store.sources.entries(of_this_home=True)
        removed = {docs_path for docs_path, state in store.sources.excluded().items() if not state}
        known, keys = removed | {entry.docs_path for entry in entries}, {entry.key for entry in store.sources.entries()}
        new = {name: path for name, path in new.items() if name not in known and not _holds(store, keys, path)}
        if not new:
            break  # the other stores need not be opened
    return list(new.values())
