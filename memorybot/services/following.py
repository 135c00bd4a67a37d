"""Beginning to follow a folder, listing the followed ones, and stopping."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.dialog import Dialog
from memorybot.errors import SourceError, UsageError
from memorybot.events import Event, Events, Failure, Notice, Question, Result, Steps, watched
from memorybot.services.indexing import index_waiting
from memorybot.services.syncing import take_up_changes, without_repeats
from memorybot.text import count, some_of
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.documents.ingestion import Report
    from memorybot.documents.store import ContextStore
    from memorybot.documents.sync.folders import Folder


def follow_folders(
    workspace: Workspace, store: str, names: Sequence[str], bases: Sequence[Path], dialog: Dialog
) -> Steps["Report"]:
    """Add folders and keep the store current with them. It asks first if they have a great deal to read."""
    from memorybot.documents.sync.batches import describe, is_large, readable
    from memorybot.documents.sync.changes import File
    from memorybot.documents.sync.folders import list_folder
    from memorybot.documents.sync.run import syncing

    folders = list(dict.fromkeys(_folder(workspace, name, bases) for name in names))
    ingestion, paths = workspace.ingestion(store), some_of([str(folder.path) for folder in folders])

    def add() -> Events:
        for folder in folders:
            ingestion.store.folders.follow(folder.name)
        changes = take_up_changes(workspace, ingestion, "followed", lambda folder: folder in folders)
        yield from without_repeats(ingestion, changes)
        report = ingestion.report
        reported = {*report.added, *report.updated, *report.moved, *report.unchanged, *report.skipped}
        report.unchanged += (key for key in _keys_in(ingestion.store, folders) if key not in reported)
        yield Result(f"Following {paths}. Store {store}: {report}.")
        yield from index_waiting(workspace, [ingestion.store.corpus], dialog)

    def follow() -> Events:
        yield from syncing(ingestion.store, add())

    stored = set(ingestion.store.sources.all_keys().values())
    listings = [list_folder(folder, workspace.settings) for folder in folders]
    new = [File(path) for listing in listings for key, path in listing.files.items() if key not in stored]
    new = readable(new, ingestion.limits)
    question = f"Follow {paths}, and read {describe(new, 'file')}?"
    yield from dialog.confirm(question, follow) if is_large(new) else follow()
    return ingestion.report


def offer_to_follow(
    workspace: Workspace, store: str, names: Sequence[str], bases: Sequence[Path], dialog: Dialog
) -> Events:
    """Ask whether to follow the folders among the sources that were just added, if somebody is there to answer."""
    if not dialog.interactive:
        return
    covered = [workspace.settings.docs_dir.resolve(), *(folder.path for folder in followed(workspace, store))]
    paths = []
    for name in names:
        with suppress(UsageError, SourceError):  # it is no folder, or one that cannot be followed
            path = _folder(workspace, name, bases).path
            paths += [] if any(map(path.is_relative_to, covered)) else [str(path)]
    if not paths:
        return
    copy = "The store keeps a copy. /follow, or add --follow, keeps it current."
    if dialog.question:  # about the embedder's cost, which comes first
        yield Notice(copy, quiet=True)
        return

    def follow() -> Events:
        steps = follow_folders(workspace, store, paths, bases, dialog)
        yield from watched(steps, lambda event: not _is_about_a_file(event))  # adding them has just said that

    yield from dialog.confirm(f"Follow {some_of(paths)}, to take up new, changed and deleted files?", follow, copy)


def followed(workspace: Workspace, store: str) -> list["Folder"]:
    from memorybot.documents.sync.folders import followed_folders

    return followed_folders(workspace.stores.open(store), workspace.settings)


def show_folders(paths: Sequence[Path]) -> Events:
    for path in paths:
        yield Result(f"Following {path}{'' if os.path.isdir(path) else ' (missing)'}")


def followed_within(workspace: Workspace, store: str, name: str, bases: Sequence[Path]) -> list["Folder"]:
    """The followed folders that a name means: those at or under that path, or else the one whose path ends so."""
    folders = followed(workspace, store) if name else []
    paths = [Path(os.path.realpath(base / os.path.expanduser(name))) for base in bases]
    for path in paths:
        if within := [folder for folder in folders if folder.path.is_relative_to(path)]:
            return within
        if os.path.exists(path):
            return []
    end = f"/{Path(name).as_posix().casefold()}"
    named = [folder for folder in folders if folder.path.as_posix().casefold().endswith(end)]
    if len(named) > 1:
        raise UsageError(f"{name} could be {some_of([str(one.path) for one in named])}.", "Give its whole path.")
    return named


def stop_following(
    workspace: Workspace, store: str, folders: Sequence["Folder"], other_keys: Sequence[str], dialog: Dialog
) -> Events:
    """Stop following folders. Their sources, and those with `other_keys`, are removed unless the user keeps them."""
    from memorybot.documents.sync.folders import unfollow
    from memorybot.documents.sync.run import syncing

    opened, paths = workspace.stores.open(store), some_of([str(folder.path) for folder in folders])

    def keys() -> list[str]:
        return sorted({*other_keys, *_keys_in(opened, folders)})

    def change(keeps_sources: bool) -> Events:
        held = keys()
        unfollow(opened, workspace.settings, folders, [] if keeps_sources else held)
        yield from opened.corpus.catch_up()
        sources = count(len(held), "source")
        outcome = f" The store keeps a copy of {sources}." if keeps_sources else f" Removed {sources}."
        yield Result(f"No longer following {paths}.{outcome if held else ''}")

    def stop(keeps_sources: bool = False) -> Events:
        yield from syncing(opened, change(keeps_sources))

    def on_reply(reply: re.Match[str]) -> Iterable[Event]:
        return stop(keeps_sources=bool(reply["keep"])) if reply.lastgroup else [Result("Nothing was changed.")]

    text = f"Stop following {paths}, and remove {count(number := len(keys()), 'source')}?"
    if not number:
        yield from stop()
    elif dialog.interactive:
        question = Question(f"{text} With keep, they stay as copies.", ("yes", "keep", "no"))
        yield dialog.ask(question, r"(?:(?P<yes>y|yes)|(?P<keep>k|keep)|n|no)[.!]?", on_reply)
    else:
        yield from dialog.confirm(text, stop)


def _keys_in(store: "ContextStore", folders: Sequence["Folder"]) -> list[str]:
    entries = store.sources.entries(of_this_home=True)
    return [entry.key for entry in entries if any(folder.holds(entry) for folder in folders)]


def _is_about_a_file(event: Event) -> bool:
    return isinstance(event, Failure) and isinstance(event.error, SourceError)


def _folder(workspace: Workspace, name: str, bases: Sequence[Path]) -> "Folder":
    """The folder that a name means. Raises if it cannot be followed."""
    from memorybot.documents.sync.folders import Folder, own_folders

    path = next(filter(os.path.exists, (base / os.path.expanduser(name) for base in bases if name)), None)
    if path is None:
        raise SourceError(f"There is no folder {name}.", "Check the path, and quote it if it has spaces.")
    if not path.is_dir():
        raise UsageError(f"{name} is a file, and only a folder can be followed.", "Follow its folder, or add it.")
    if not os.access(path, os.R_OK | os.X_OK):
        raise SourceError(f"The folder {name} cannot be read.", "Check its permissions.")
    folder = Folder.at(path, workspace.settings.home)
    if folder.prefix.startswith(own_folders(workspace.settings)):
        raise UsageError(f"{name} holds memorybot's own records or logs.", "Follow a folder of documents.")
    return folder
