"""Following other programs' transcripts: what is new in them is taken up at each start, and nothing is ever removed."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.dialog import Dialog
from memorybot.errors import MemorybotError, SourceError, UsageError
from memorybot.events import Events, Notice, Progress, Result, Steps, as_notices
from memorybot.services.indexing import index_waiting
from memorybot.services.merging import MergeReport, merge_history, merge_items
from memorybot.text import count
from memorybot.types import Thread
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.ingest.history.finding import HistoryFile
    from memorybot.ingest.history.formats import Item
    from memorybot.storage.sql.histories import FollowedHistory


def follow_history(workspace: Workspace, store: str, path: Path, dialog: Dialog) -> Events:
    """Import a folder of transcripts, or one file, and take up what is new in it at each start from now on."""
    from memorybot.ingest.history.files import NoHistoryError, read_found
    from memorybot.ingest.history.node import NodeFolder

    path = Path(os.path.realpath(path))
    if not path.exists():
        raise SourceError(f"There is no {path}.", "Check the path.")
    if path.is_dir() and NodeFolder.find(path):
        raise UsageError("A Node.js memorybot's folder cannot be followed.", "Import it without --follow.")
    yield Progress(f"Reading {path.name}")
    files = _files(workspace, path)
    try:
        yield from merge_history(workspace, store, read_found(path, files.values(), workspace.settings.limits))
    except NoHistoryError as error:
        if not path.is_dir():
            raise
        yield Notice(str(error))  # its program may have yet to write any
    workspace.memory.histories.follow(path, store, _readable(files))
    yield Result(f"Following {path}, into the store {store}. What is new there is taken up at each start.")
    yield from index_waiting(workspace, [workspace.memory.corpus], dialog)


def take_up_histories(workspace: Workspace, *, embeds: bool = True) -> Events:
    """Add what is new in the followed histories. A failure comes as a notice, since other work is waiting."""
    added = 0
    for history in workspace.memory.histories.all():
        try:
            added += yield from _take_up(workspace, history)
        except (MemorybotError, OSError) as error:  # such as a full disk. The next start tries again
            yield Notice(f"What is new in {history.path} was not taken up. {error}")
    if added and embeds:
        yield from as_notices(index_waiting(workspace, [workspace.memory.corpus], None))


def show_histories(histories: Mapping[Path, str]) -> Events:
    for path, store in histories.items():
        yield Result(f"Following {path}{'' if os.path.exists(path) else ' (missing)'}, into the store {store}")
    if not histories:
        yield Notice("No history is followed. import --follow FOLDER begins to.", quiet=True)


def unfollow_history(workspace: Workspace, path: Path) -> Events:
    """Stop following the histories at or under a path. Their conversations stay."""
    record, path = workspace.memory.histories, Path(os.path.realpath(path))
    if not (within := [one.path for one in record.all() if one.path.is_relative_to(path)]):
        raise UsageError(f"{path} is not a followed history.", "import --follow, with no path, lists them.")
    for one in within:
        record.unfollow(one)
        yield Result(f"No longer following {one}. Its conversations stay.")


def _take_up(workspace: Workspace, history: "FollowedHistory") -> Steps[int]:
    """Read the files that are new or have changed, and return how many messages that added."""
    from memorybot.ingest.history.files import NoHistoryError, read_found

    path, files = history.path, _files(workspace, history.path)
    changed = [file for state, file in files.items() if state not in history.seen]

    def new_items() -> Iterator["Item"]:
        try:
            for item in read_found(path, changed, workspace.settings.limits):
                yield _said_after(item, history.since) if isinstance(item, Thread) and history.since else item
        except NoHistoryError:
            pass  # such as the program's settings, which lie beside its transcripts
        except SourceError as error:
            yield error

    if not os.path.exists(path):
        yield Notice(f"The followed history {path} is missing. import --unfollow stops following it.", quiet=True)
    if not changed:
        return 0
    report = MergeReport()
    yield from as_notices(merge_items(workspace, history.store, new_items(), report))
    workspace.memory.histories.set_seen(path, _readable(files))
    if report.added:
        skipped = f" ({count(report.skipped, 'unknown record')} skipped)" if report.skipped else ""
        yield Notice(f"Took up {count(report.added, 'new message')} from {path}{skipped}.", quiet=True)
    return report.added


def _files(workspace: Workspace, path: Path) -> dict[str, "HistoryFile"]:
    """The files that may be histories, each by a digest that changes when it does.

    Those of another followed history within it are left to that, whose store may be private.
    """
    from memorybot.ingest.history.finding import HistoryFile, files_in

    def state(file: HistoryFile) -> str:
        digest = sha256(os.fsencode(file.path))  # no path is kept, since it may hold words that are forgotten later
        for suffix in ("", "-wal") if file.path.suffix == ".db" else ("",):  # SQLite writes to its log first
            with suppress(OSError):
                if (status := os.stat(f"{file.path}{suffix}")).st_size:
                    digest.update(f"{status.st_size} {status.st_mtime_ns} ".encode())
        return digest.hexdigest()[:16]

    files = [HistoryFile.at(path)] if os.path.isfile(path) else files_in(path)
    inner = [one.path for one in workspace.memory.histories.all() if path in one.path.parents]
    return {state(file): file for file in files if not any(map(file.path.is_relative_to, inner))}


def _readable(files: Mapping[str, "HistoryFile"]) -> list[str]:
    """The digests to note as seen. A file that may not be read is tried again, since a new permission changes none."""
    return [state for state, file in files.items() if os.access(file.path, os.R_OK)]


def _said_after(thread: Thread, seconds: float) -> Thread:
    return replace(thread, messages=tuple(one for one in thread.messages if one.time.timestamp() > seconds))
