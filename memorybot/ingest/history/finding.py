"""Finds the files that may be histories in a folder or a zip, and opens them as streams."""

import codecs
import io
import json
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from stat import S_ISREG
from typing import IO, TextIO

import zstandard

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.history import zstd
from memorybot.ingest.limits import check_history
from memorybot.text import detect_encoding

_CANDIDATE = re.compile(r"(?!\._)(?:.*\.(?:json|jsonl|jsonl\.zst|zip)|logs.*\.db)", re.IGNORECASE)  # ._ is macOS's
_REWIND = re.compile(r"rollout-.*([\da-f-]{36})_[\da-f-]{36}\.")
_FOLDERS_DOWN = 6  # not the whole tree, in case it is a home folder
_OTHERS_FOLDERS = {"node_modules", ".git", ".venv", ".cache"}
_CHUNK_BYTES = 1 << 20
_UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, EOFError, NotImplementedError)


@dataclass(frozen=True)
class HistoryFile:
    """A file on disk, or in a zip."""

    path: Path  # that of a zip's member goes on from the zip's
    size: int
    open_packed: Callable[[], IO[bytes]]
    is_on_disk: bool = True
    is_given: bool = False  # the user named this very file
    # Codex's files around it that go on from a rewind, by session.
    rewinds: Mapping[str, Sequence["HistoryFile"]] = field(default_factory=dict)

    @classmethod
    def at(cls, path: Path) -> "HistoryFile":
        return cls(path, path.stat().st_size, partial(_open_bytes, path), is_given=True)

    @property
    def is_expected(self) -> bool:
        """Whether it has to be a history: it was given, or is named as ChatGPT's and Claude's conversations are."""
        return self.is_given or fnmatch(self.path.name.lower(), "conversations*.json")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its bytes, unpacked if it is Zstandard."""
        with self._open_as_stored() as (stream, is_packed):
            yield zstd.unpacked(stream) if is_packed else stream

    def is_cut(self) -> bool:
        """Whether it is Zstandard that lacks its end. This unpacks all of it."""
        with self._open_as_stored() as (stream, is_packed):
            return is_packed and zstd.is_cut(stream)

    @contextmanager
    def _open_as_stored(self) -> Iterator[tuple[IO[bytes], bool]]:
        """Its bytes, and whether they are Zstandard. If too few are left to tell, its name does."""
        try:
            with self.open_packed() as stream:
                start = stream.read(len(zstd.SIGNATURE))
                stream.seek(0)
                is_named = self.path.suffix.lower() == ".zst"
                yield stream, zstd.SIGNATURE.startswith(start) if is_named else start == zstd.SIGNATURE
        except _UNPACKING_ERRORS as error:
            raise SourceError(f"{self.path} cannot be unpacked: {error}.", "Download or copy it again.") from error

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @contextmanager
    def text(self, encoding: str = "") -> Iterator[TextIO]:
        """Its text, by default in the form of Unicode that its first bytes show."""
        encoding = encoding or json.detect_encoding(self.head(4))
        with self.open() as stream:
            yield io.TextIOWrapper(stream, encoding, "replace")

    def measure(self, limits: Limits) -> int:
        """Its unpacked size. One pass finds damage or too great a size before anything is imported."""
        check_history(self.size, limits)
        size = 0
        for chunk in self._chunks():
            check_history(size := size + len(chunk), limits)
        return size

    def encoding(self) -> str:
        """The encoding of a file that a person may have saved again."""
        encoding = json.detect_encoding(self.head(4))
        decoder = codecs.getincrementaldecoder(encoding)()
        for chunk in self._chunks():
            try:
                decoder.decode(chunk)
            except UnicodeDecodeError:
                return detect_encoding(chunk)
        return encoding

    def _chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                yield chunk


def files_in(folder: Path) -> list[HistoryFile]:
    """The files of a folder that may be histories, the oldest first, so that a fork comes after what it copies."""
    found = []
    for root, folders, names in os.walk(folder):
        is_deepest = len(Path(root).relative_to(folder).parts) >= _FOLDERS_DOWN
        folders[:] = [] if is_deepest else [name for name in folders if name not in _OTHERS_FOLDERS]
        for path in (Path(root, name) for name in names if _CANDIDATE.fullmatch(name)):
            with suppress(OSError):  # its program may just have deleted it
                if S_ISREG((status := path.stat()).st_mode):
                    found.append((status.st_mtime, path, status.st_size))
    return _with_rewinds([HistoryFile(path, size, partial(_open_bytes, path)) for _, path, size in sorted(found)])


@contextmanager
def members_of(file: HistoryFile) -> Iterator[list[HistoryFile]]:
    """The files of a zip that may be histories. The pictures beside them are never unpacked."""
    with ExitStack() as stack:
        stream = stack.enter_context(file.open())
        if not file.is_on_disk:  # within another zip, each seek backwards would unpack it from its start
            shutil.copyfileobj(stream, stream := stack.enter_context(tempfile.TemporaryFile()))
        if not zipfile.is_zipfile(stream):
            raise SourceError(f"{file.path} is a damaged or incomplete zip.", "Download it again.")
        archive = stack.enter_context(zipfile.ZipFile(stream))

        def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
            try:
                return archive.open(member)
            except RuntimeError as error:
                raise SourceError(f"{file.path} cannot be unpacked: {error}.", "Unpack it yourself first.") from error

        members = [
            HistoryFile(file.path / one.filename.lstrip("/"), one.file_size, partial(open_member, one), False)
            for one in archive.infolist()
        ]
        yield _with_rewinds([member for member in members if _CANDIDATE.fullmatch(member.path.name)])


def _open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


def _with_rewinds(files: Sequence[HistoryFile]) -> list[HistoryFile]:
    rewinds = defaultdict(list)
    for file in files:
        if found := _REWIND.match(file.path.name):
            rewinds[found[1]].append(file)
    return [replace(file, rewinds=rewinds) for file in files]
