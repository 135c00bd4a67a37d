"""How the files on disk differ from a store's entries. It is told from their sizes and times, without reading them."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from memorybot.documents.ingestion import RENAMED, Ingestion, file_state, last_failure
from memorybot.events import Event
from memorybot.ingest import split
from memorybot.storage.sql.documents import SourceEntry

# "followed" looks at docs/ and the followed folders. "start" also looks for copies that are missing and for sources of
# an older reader. "full" also reads changed copies, and tries unreadable files again.
Depth = Literal["followed", "start", "full"]


class File(NamedTuple):
    """A file that may have to be read, with its entry if the store has it."""

    path: str
    entry: SourceEntry | None = None
    folder: str = ""  # the name of its followed folder

    @property
    def size(self) -> int:
        return os.path.getsize(self.path) if os.path.isfile(self.path) else 0


class Changes:
    """What the checks of docs/, the followed folders and the copies have found."""

    def __init__(self, ingestion: Ingestion, depth: Depth) -> None:
        self.ingestion = ingestion
        self.depth = depth
        self.excluded = ingestion.store.folders.excluded()
        self.new: list[File] = []
        self.changed: list[File] = []  # perhaps only in their times
        self.outdated: list[File] = []  # unchanged, and stored by an older reader
        self.touched_copies: list[File] = []  # which are outdated too, if only their times have changed
        self.unclaimed: list[File] = []  # in docs/ and in no store, and not for this one unless it was its file
        self.failed_before: set[str] = set()  # the paths of files that could not be read as they are now
        self.deleted: list[SourceEntry] = []
        self.missing: list[SourceEntry] = []  # these stay, unless they turn up under another path
        self.entries: dict[str, SourceEntry] = {}  # new entries for sources whose text stays, by their old keys
        self.events: list[Event] = []

    def check(self, entry: SourceEntry, path: str, folder: str = "", *, is_copy: bool = False) -> None:
        """Compare a stored file with its entry."""
        try:
            state = file_state(path)
        except OSError:  # it went just now, or its folder is locked
            return
        if failure := last_failure(entry):
            if failure[0] != self.ingestion.failed_state(path):
                self.changed.append(File(path, entry, folder))
            elif self.depth == "full" or (self.depth == "start" and not folder):  # since its old text still answers
                self.events.append(self.ingestion.skip_but_keep(Path(path), failure[1]))
        elif state == entry.file_state and not entry.digest.endswith(RENAMED):
            return
        elif is_outdated(entry) and entry.file_state == with_version_of(entry, state):
            self.outdated.append(File(path, entry, folder))
        elif not is_copy or self.depth == "full":
            self.changed.append(File(path, entry, folder))
        elif is_outdated(entry):
            self.touched_copies.append(File(path, entry))

    def is_passed_over(self, name: str, path: str) -> bool:
        """Whether a file was removed, or could not be read and has not changed since."""
        if not (excluded := self.excluded.get(name)):
            return False
        if not excluded.file_state:
            return True
        with suppress(OSError):
            if excluded.file_state == self.ingestion.failed_state(path):
                self.failed_before.add(path)
        return self.depth != "full" and path in self.failed_before


def is_outdated(entry: SourceEntry) -> bool:
    return not entry.file_state.startswith(f"{split.VERSION}:")


def with_version_of(entry: SourceEntry, state: str) -> str:
    """A file's state, as the reader that stored the entry would have noted it."""
    return f"{entry.file_state.partition(':')[0]}:{state.partition(':')[2]}"


def size_in(state: str) -> int:
    return int(state.split(":")[1])


def read_content(path: str) -> tuple[str, str]:
    """The hash of a file, and its state before it was read. Both are empty if it cannot be read."""
    try:
        state = file_state(path)
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest(), state
    except OSError:
        return "", ""


def is_deleted(path: Path) -> bool:
    """Whether a file is gone, and not just out of reach on an unplugged disk or in a locked folder."""
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    is_reachable = os.path.exists(nearest) and os.access(nearest, os.R_OK | os.X_OK)
    return is_reachable and (nearest != path or path.is_dir())
