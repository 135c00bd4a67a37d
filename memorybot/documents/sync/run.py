"""One sync of a store: find the changes, settle the moves, read what is due, and remove what has gone."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from memorybot.config import Settings
from memorybot.documents.ingestion import Ingestion, file_key, file_state, path_in_docs
from memorybot.documents.store import ContextStore
from memorybot.documents.stores import ContextStores
from memorybot.documents.sync.batches import Agreed, Batch, batches_to_confirm
from memorybot.documents.sync.changes import Changes, Depth, File
from memorybot.documents.sync.copies import check_copies
from memorybot.documents.sync.docs import check_docs
from memorybot.documents.sync.folders import Listing, check_folders, followed_folders, list_folder
from memorybot.documents.sync.moves import settle
from memorybot.documents.sync.uploads import find_own_uploads, gather_uploads
from memorybot.events import Events, Failure, Notice, Progress, Steps, watched
from memorybot.storage.sql.documents import SourceEntry
from memorybot.storage.sql.folders import ExcludedFile
from memorybot.text import count, some_of


def syncing(store: ContextStore, work: Events, seconds: float = float("inf")) -> Steps[bool]:
    """Do `work` under this home's lock on syncing the store. False if another still holds that after `seconds`."""
    deadline = time.monotonic() + seconds
    with ExitStack() as held:
        with suppress(OSError):  # a read-only home has no locks, and can still be searched
            while not (lock := store.database.lock(f"sync {store.database.home}")):
                if time.monotonic() >= deadline:
                    return False
                yield Progress("Waiting for another sync of this store")
                time.sleep(0.1)
            held.callback(lock.release)
        store.is_sync_stopped = False
        try:
            yield from work
        except (GeneratorExit, KeyboardInterrupt):
            store.is_sync_stopped = True
            raise
    return True


def sync(
    ingestion: Ingestion, all_stores: ContextStores, settings: Settings, depth: Depth, agreed: Agreed
) -> Steps[list[Batch]]:
    """Record the changes, and return the batches that wait for a yes. It runs within `syncing`, and embeds nothing."""
    store, loaded = ingestion.store, f"docs_loaded{ingestion.store.database.home}"
    is_first_run = store.name == settings.default_store and not store.database.meta(loaded)
    entries = find_own_uploads(ingestion, store.sources.entries(of_this_home=True), settings.home)
    entries = gather_uploads(store, entries, settings.home, all_stores)
    folders = followed_folders(store, settings)
    listings = [list_folder(folder, settings) for folder in folders]

    changes = Changes(ingestion, depth)
    check_docs(changes, [entry for entry in entries if entry.docs_path], all_stores, settings, is_first_run)
    copies = check_folders(changes, [entry for entry in entries if entry.file_state], listings)
    if depth != "followed" or changes.new:  # a new file may be a copy that was moved here
        check_copies(changes, copies)
    yield from changes.events
    yield from settle(changes)
    if depth == "followed":
        changes.outdated = []
    yield from _report_out_of_reach(changes, entries, listings)

    waiting = list(batches_to_confirm(changes, folders, agreed))
    held_back = {file for batch in waiting for file in batch.files}
    yield from ingestion.add_files([Path(file.path) for file in changes.changed if _is_due(file, held_back)])
    yield from _add_new(changes, [file for file in changes.new if _is_due(file, held_back)])
    yield from _read_again(ingestion, [file for file in changes.outdated if _is_due(file, held_back)])
    if deleted := [entry.key for entry in changes.deleted]:
        yield from ingestion.remove(deleted)
        ingestion.report.removed += deleted

    taken = {file.path for file in changes.new}
    if unclaimed := [Path(file.path) for file in changes.unclaimed if file.path not in taken]:
        names = some_of([path.relative_to(settings.docs_dir).as_posix() for path in unclaimed])
        yield Notice(f"New in docs/ and in no store: {names}. /add-docs adds a file to the current store.")
    if is_first_run:
        store.database.set_meta(loaded, "yes")
        if not store.sources.count():
            how = "Put some there, or use /add-docs PATH or memorybot add PATH."
            yield Notice(f"There are no documents in {settings.docs_dir} yet. {how}")
    return waiting


def _is_due(file: File, held_back: set[File]) -> bool:
    return file not in held_back and os.path.lexists(file.path)


def _report_out_of_reach(changes: Changes, entries: Sequence[SourceEntry], listings: Sequence[Listing]) -> Events:
    moved = {key for key, entry in changes.entries.items() if entry.key != key}
    explained: tuple[str, ...] = ()
    for listing in listings:
        folder, trouble = listing.folder, listing.trouble
        if trouble:
            held = {entry.key for entry in entries if folder.holds(entry)}
            explained += tuple(held)
            if trouble == "missing" and held and held <= moved:
                changes.ingestion.store.folders.unfollow(folder.name)
                yield Notice(f"{folder.path} is no longer followed: all its files have moved to another folder.")
            elif held - moved or trouble != "empty":
                kept = f"The store keeps its {count(len(held - moved), 'source')}"
                yield Notice(f"The followed folder {folder.path} is {trouble}. {kept} until you /remove the folder.")
        elif listing.unreadable:
            explained += tuple(os.path.join(key, "") for key in listing.unreadable)
            cause = "Check the permissions, and any ignore files. Their sources stay in the store."
            yield Notice(f"Folders that cannot be read: {some_of(listing.unreadable)}. {cause}")
    whole_keys, prefixes = set(explained), tuple(one for one in explained if one.endswith(os.sep))
    missing = [
        entry.key for entry in changes.missing if entry.key not in whole_keys and not entry.key.startswith(prefixes)
    ]
    if missing and changes.depth != "followed":
        yield Notice(f"Missing on disk, but kept in the store: {some_of(sorted(missing))}. /remove takes a source out.")


def _add_new(changes: Changes, files: Sequence[File]) -> Events:
    """Add new files. One that cannot be read is reported once, and then passed over until it changes."""
    ingestion, report = changes.ingestion, changes.ingestion.report
    names, failed = {}, {}
    for file in files:
        path = Path(file.path)
        with suppress(OSError):  # taken first, so that a file that is still being written is tried again
            failed[file] = ExcludedFile(ingestion.failed_state(path))
            names[file] = path_in_docs(path, ingestion.docs_dir) or file_key(path)
    again = {file for file in failed if file.folder and file.path in changes.failed_before}
    yield from ingestion.add_files([Path(file.path) for file in files if file not in again])
    retries = ingestion.add_files([Path(file.path) for file in files if file in again])
    yield from watched(retries, lambda event: not isinstance(event, Failure))
    of_other_homes = set(report.unchanged)
    ingestion.store.folders.set_excluded(
        {
            names[file]: state
            for file, state in failed.items()
            if file.path in report.skipped or (file.folder and names[file] in of_other_homes)
        }
    )
    if still := sorted(file.path for file in again if report.skipped.pop(file.path, None)):
        yield Notice(f"Still cannot be read: {some_of(still)}. Adding a file by name shows why.")


def _read_again(ingestion: Ingestion, files: Sequence[File]) -> Events:
    """Read what an older reader stored. If this one cannot, the text stays, and that is said once."""
    for file in files:
        if file.entry:
            ingestion.folder_of[file.entry.key] = file.entry.folder
    yield from ingestion.add_files([Path(file.path) for file in files])
    ingestion.store.sources.update(
        {
            file.entry.key: replace(file.entry, file_state=file_state(file.path))
            for file in files
            if file.entry and file.path in ingestion.report.skipped and os.path.isfile(file.path)
        }
    )
