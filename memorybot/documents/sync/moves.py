"""Tells by their content which files were only touched, renamed or moved, so that they need no embedding."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from memorybot.documents.ingestion import (
    RENAMED,
    content_of,
    file_in_docs,
    file_key,
    last_failure,
    mark_replies,
    path_in_docs,
)
from memorybot.documents.sync.changes import Changes, File, is_outdated, read_content, size_in, with_version_of
from memorybot.events import Events, Notice, Progress, Steps
from memorybot.storage.sql.documents import SourceEntry
from memorybot.storage.sql.folders import ExcludedFile
from memorybot.text import some_of

Contents = dict[File, tuple[str, str]]  # each file's hash and state


def settle(changes: Changes) -> Events:
    """Record what was only touched or moved, and leave in `changes` what has to be read or removed."""
    if not (files := [*changes.new, *changes.unclaimed, *changes.changed, *changes.touched_copies]):
        changes.ingestion.store.sources.update(changes.entries)
        return
    removed = _vanished_removals(changes)
    known = [*changes.deleted, *changes.missing, *(file.entry for file in files if file.entry)]
    sizes = {size_in(entry.file_state) for entry in known} | {size_in(one.last_state) for one in removed.values()}
    contents = yield from _read([file for file in files if sizes and file.size in sizes])
    _settle_touched(changes, contents)
    _settle_moved(changes, contents)
    yield from _keep_out_renamed(changes, contents, removed)


def _read(files: list[File]) -> Steps[Contents]:
    contents = {}
    for done, file in enumerate(files):
        if done % 20 == 19:
            yield Progress("Comparing", done, len(files), "files")
        contents[file] = read_content(file.path)
    return contents


def _settle_touched(changes: Changes, contents: Contents) -> None:
    """A copy, a restore or a `touch` changes a file's times and nothing else."""
    same = set()
    for file in (*changes.changed, *changes.touched_copies):
        entry, (content, state) = file.entry, contents.get(file, ("", ""))
        if (
            entry
            and content == content_of(entry.digest)
            and not (last_failure(entry) or entry.digest.endswith(RENAMED))
        ):
            changes.entries[entry.key] = entry = replace(entry, file_state=with_version_of(entry, state))
            changes.outdated += [file._replace(entry=entry)] if is_outdated(entry) else []
            same.add(file)
    changes.changed = _without(changes.changed, same)


def _settle_moved(changes: Changes, contents: Contents) -> None:
    """Give each file the source that had its content, and whose own file has gone or has other content now."""
    ingestion, sources = changes.ingestion, changes.ingestion.store.sources
    vacated = defaultdict(list)
    for entry in (*changes.missing, *(file.entry for file in changes.changed if file.entry), *changes.deleted):
        vacated[content_of(entry.digest)].append(entry)
    moves: dict[File, SourceEntry] = {}
    for file in (*changes.changed, *changes.new, *changes.unclaimed):
        content, state = contents.get(file, ("", ""))
        if not (candidates := vacated.get(content)) or (file.entry and content_of(file.entry.digest) == content):
            continue
        path = Path(file.path)
        key = file.entry.key if file.entry else file_key(path)
        if not file.entry and sources.get(key):  # it is another home's
            continue
        # Of several with this content, one of the same name saves reading the file.
        same_name = (n for n in reversed(range(len(candidates))) if os.path.basename(candidates[n].key) == path.name)
        old = moves[file] = candidates.pop(next(same_name, -1))
        is_renamed = os.path.basename(old.key) != os.path.basename(key) and not is_outdated(old)
        digest = old.digest.removesuffix(RENAMED) + RENAMED if is_renamed else old.digest
        docs_path = path_in_docs(path, ingestion.docs_dir)
        changes.entries[old.key] = SourceEntry(key, digest, with_version_of(old, state), docs_path, file.folder)

    moved = {old.key for old in moves.values()}
    if overwritten := [file.entry.key for file in moves if file.entry and file.entry.key not in moved]:
        mark_replies(ingestion.store, overwritten)
        sources.remove(overwritten)
        ingestion.report.removed += overwritten
    sources.update(changes.entries)
    changes.deleted = [entry for entry in changes.deleted if entry.key not in moved]
    changes.missing = [entry for entry in changes.missing if entry.key not in moved]
    changes.new, changes.unclaimed = _without(changes.new, moves), _without(changes.unclaimed, moves)
    changes.changed = _without(changes.changed, moves)
    for file, old in moves.items():
        entry = changes.entries[old.key]
        ingestion.report.moved.append(entry.key)
        if is_outdated(entry):
            changes.outdated.append(file._replace(entry=entry))
        elif entry.digest.endswith(RENAMED):  # its passages are indexed with its name. No batch need wait for this
            changes.changed.append(File(file.path, entry))


def _vanished_removals(changes: Changes) -> dict[str, ExcludedFile]:
    """The files that the user removed from the store, and that are no longer where they were."""
    docs_dir = changes.ingestion.docs_dir
    return {
        name: file
        for name, file in changes.excluded.items()
        if file.last_state and not os.path.exists(name if os.path.isabs(name) else file_in_docs(name, docs_dir))
    }


def _keep_out_renamed(changes: Changes, contents: Contents, removed: dict[str, ExcludedFile]) -> Events:
    names = defaultdict(list)
    for name, excluded in removed.items():
        names[content_of(excluded.digest)].append(name)
    exclusions: dict[str, ExcludedFile | None] = {}
    kept_out = []
    for file in changes.new:
        if old_names := names.get(contents.get(file, ("", ""))[0]):
            path, old = Path(file.path), old_names.pop()
            exclusions |= {old: None, path_in_docs(path, changes.ingestion.docs_dir) or file_key(path): removed[old]}
            kept_out.append(file)
    if kept_out:
        changes.ingestion.store.folders.set_excluded(exclusions)
        changes.new = _without(changes.new, kept_out)
        paths = some_of([file.path for file in kept_out])
        yield Notice(f"Left out, since you removed it under its old path: {paths}. /add-docs adds a file.", quiet=True)


def _without(files: list[File], others: Iterable[File]) -> list[File]:
    unwanted = set(others)
    return [file for file in files if file not in unwanted]
