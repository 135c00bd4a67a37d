"""Finds the changes in the folders that a store follows."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from memorybot.config import Settings
from memorybot.documents.ingestion import as_docs_path, file_in_docs, key_of, mark_replies, path_in_docs
from memorybot.documents.store import ContextStore
from memorybot.documents.sync.changes import Changes, File, is_deleted
from memorybot.ingest.files import scan
from memorybot.storage.sql.documents import SourceEntry

# What editors and browsers write beside a file while they save or download it.
_TEMPORARY = re.compile(r"(~|#|___jb_(tmp|old)___|\.(tmp|swp|part|partial|crdownload))\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Folder:
    """A followed folder. Within the home, its name on record is relative, so that it moves with the home."""

    name: str
    path: Path

    @classmethod
    def at(cls, path: Path, home: Path) -> "Folder":
        path, home = path.resolve(), home.resolve()
        return cls(as_docs_path((path.relative_to(home) if path.is_relative_to(home) else path).as_posix()), path)

    @cached_property
    def prefix(self) -> str:
        """How the keys of its files begin."""
        return key_of(os.path.join(self.path, ""))

    def holds(self, entry: SourceEntry) -> bool:
        return entry.folder == self.name or entry.key.startswith(self.prefix)


@dataclass
class Listing:
    """What one pass over a folder found."""

    folder: Folder
    files: dict[str, str] = field(default_factory=dict)  # their paths, by key
    unreadable: list[str] = field(default_factory=list)  # the keys of subfolders, or its own

    @property
    def trouble(self) -> str:
        """Why nothing can be concluded from the absence of a file. Empty if it can."""
        if self.files:
            return ""
        if is_deleted(self.folder.path / "file") and not os.path.isdir(self.folder.path):
            return "missing"
        return "unreadable" if self.unreadable else "empty"


def followed_folders(store: ContextStore, settings: Settings) -> list[Folder]:
    return [Folder(name, file_in_docs(name, settings.home.resolve())) for name in store.folders.names()]


def unfollow(store: ContextStore, settings: Settings, folders: Sequence[Folder], keys: Sequence[str]) -> None:
    """Stop following folders, and remove the sources with these keys. Following one again takes in all its files."""
    for folder in folders:
        store.folders.unfollow(folder.name)
    ended, others = (tuple(one.prefix for one in some) for some in (folders, followed_folders(store, settings)))
    mark_replies(store, keys)
    store.sources.remove(keys, for_good=True, followed=others)
    left_out = (name for name in store.folders.excluded() if name.startswith(ended) and not name.startswith(others))
    store.folders.set_excluded(dict.fromkeys(left_out))


def own_folders(settings: Settings) -> tuple[str, ...]:
    """Where memorybot keeps its records and logs, as the beginnings of paths. These are never documents."""
    folders = (settings.stores_dir, settings.memory_dir, settings.home / "tables", settings.home / "chat_logs")
    return tuple(os.path.join(folder.resolve(), "") for folder in folders)


def list_folder(folder: Folder, settings: Settings) -> Listing:
    listing, own = Listing(folder), own_folders(settings)
    for file in scan(folder.path, settings.docs_dir):
        if file.is_unlisted_folder:
            listing.unreadable.append(key_of(file.real_path))
        elif not file.real_path.startswith(own):
            listing.files[key_of(file.real_path)] = file.path
    return listing


def check_folders(changes: Changes, entries: Sequence[SourceEntry], listings: Sequence[Listing]) -> list[SourceEntry]:
    """Compare the folders with the entries of files. Returns the copies: those in neither a folder nor docs/."""
    ingestion, copies = changes.ingestion, []
    paths: dict[str, str] = {}
    for listing in reversed(listings):
        paths |= listing.files
        ingestion.folder_of |= dict.fromkeys(listing.files, listing.folder.name)
    in_docs = {entry.docs_path for entry in entries}
    for entry in entries:
        key = entry.key.removesuffix(ingestion.home_suffix)
        path = paths.pop(key, None)
        if entry.docs_path:
            continue
        if path:
            if entry.folder != (name := ingestion.folder_of[key]):
                changes.entries[entry.key] = replace(entry, folder=name)
            changes.check(changes.entries.get(entry.key, entry), path, name)
        elif holding := [listing for listing in listings if listing.folder.holds(entry)]:
            _check_unlisted(changes, entry, key, holding)
        else:
            copies.append(entry)
    due_from_docs = {file.path for file in (*changes.new, *changes.changed)}
    docs_prefix = os.path.join(ingestion.docs_dir, "")
    for key, path in paths.items():
        docs_path = path_in_docs(Path(path), ingestion.docs_dir) if path.startswith(docs_prefix) else ""
        if path in due_from_docs or (docs_path and docs_path in in_docs) or _TEMPORARY.search(path):
            continue
        if not any(changes.is_passed_over(name, path) for name in (docs_path or key, key + ingestion.home_suffix)):
            file = File(path, None, ingestion.folder_of[key])
            changes.new += [file] if file.size else []  # an editor creates a note before it has any text
    return copies


def _check_unlisted(changes: Changes, entry: SourceEntry, key: str, holding: Sequence[Listing]) -> None:
    """Decide on a source whose file was not among those of its folder."""
    is_inside = any(key.startswith(listing.folder.prefix) for listing in holding)  # and not behind a link
    locked = tuple(os.path.join(folder, "") for listing in holding for folder in listing.unreadable)
    is_out_of_reach = any(listing.trouble for listing in holding) or (key.startswith(locked) if is_inside else locked)
    if not os.path.isfile(key):
        is_gone = is_deleted(Path(key)) and not is_out_of_reach and (is_inside or _has_files(os.path.dirname(key)))
        # One that the folder never listed is a copy, whose file was deleted before the folder was followed.
        (changes.deleted if is_gone and entry.folder else changes.missing).append(entry)
    elif not entry.folder:  # it is ignored, and was added by name
        changes.check(entry, key, holding[0].folder.name)
    elif not is_out_of_reach:  # it is ignored now, or its link has gone
        changes.deleted.append(entry)


def _has_files(folder: str) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.R_OK) and bool(os.listdir(folder))
