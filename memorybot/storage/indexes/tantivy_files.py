"""The files of a keyword index, with their checksums. tantivy checks none, and panics on damage."""

import json
import os
from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

from memorybot.storage.files import file_checksum
from memorybot.storage.indexes import terms
from memorybot.storage.protocols import Position

_META = "meta.json"  # tantivy's list of segments, the one file that it rewrites
_CHECKSUMS = "checksums.json"  # ours: the position, and the CRC-32 of each of tantivy's files by name


class Segment(NamedTuple):
    name: str  # of its files, without their endings
    size: int  # with the deleted passages
    has_deletions: bool


class _VerifiedFile(NamedTuple):
    """A file's checksum, which need not be computed again while the file is in the same state."""

    state: tuple[int, int]  # its size and time when it was read
    checksum: int


class IndexFiles:
    """Verifies and lists the files in an index's folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._verified: dict[str, _VerifiedFile] = {}  # the files that the searcher maps, by name

    def verify(self) -> Position:
        """The position that the files hold. Raises a ValueError if one is damaged or of another version."""
        match json.loads((self._folder / _CHECKSUMS).read_bytes()):
            case {"position": [terms.VERSION, str(identity), int(number), int(stamp)], "files": dict(saved)}:
                if saved == self._checksums(saved):
                    return Position(identity, number, stamp)
        raise ValueError("a file is damaged")

    def are_as_verified(self) -> bool:
        """Whether no mapped file has changed. Reading one that was cut short meanwhile would kill the process."""
        try:
            return all(self._state(name) == file.state for name, file in self._verified.items())
        except OSError:
            return False

    def begin_commit(self) -> None:
        """Void the index until `end_commit`: a commit cut short leaves files that the next refuses to overwrite."""
        (self._folder / _CHECKSUMS).unlink(missing_ok=True)

    def end_commit(self, position: Position) -> None:
        """List the files. An older one keeps its checksum, so that no damage is saved as sound."""
        older = {name: file.checksum for name, file in self._verified.items()}
        names = self._names() - {path.name for path in self.leftovers()}
        checksums = {name: older.get(name, checksum) for name, checksum in self._checksums(names).items()}
        saved = {"position": [terms.VERSION, *astuple(position)], "files": checksums}
        (self._folder / _CHECKSUMS).write_text(json.dumps(saved))

    def segments(self) -> list[Segment]:
        """The segments, in the order in which a searcher numbers them."""
        listed = json.loads((self._folder / _META).read_bytes())["segments"]
        return [Segment(one["segment_id"].replace("-", ""), one["max_doc"], bool(one["deletes"])) for one in listed]

    def leftovers(self) -> list[Path]:
        """The files of no segment: a killed writer's, and those that tantivy failed to delete, which it never says."""
        in_use = {segment.name for segment in self.segments()}
        return [self._folder / name for name in self._names() if name.partition(".")[0] not in in_use]

    def _names(self) -> set[str]:
        # Names with a leading dot are tantivy's locks and bookkeeping, which a search does not read.
        return {path.name for path in self._folder.glob("[!.]*")} - {_META, _CHECKSUMS}

    def _checksums(self, names: Iterable[str]) -> dict[str, int]:
        """The checksums of these files and of the list of segments. A segment is read only if it is new or changed."""
        files = {}
        for name in set(names) - {_META}:
            state, known = self._state(name), self._verified.get(name)
            files[name] = known if known and known.state == state else _VerifiedFile(state, self._checksum(name))
        self._verified = files
        return {_META: self._checksum(_META), **{name: file.checksum for name, file in files.items()}}

    def _checksum(self, name: str) -> int:
        return file_checksum(self._folder / name)

    def _state(self, name: str) -> tuple[int, int]:
        status = os.stat(f"{self._folder}/{name}")  # every search waits for this, and joining a Path takes longer
        return status.st_size, status.st_mtime_ns
