"""Reads the histories in a file, a zip or a folder, a conversation at a time."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.history import llm
from memorybot.ingest.history.claude import ManifestError
from memorybot.ingest.history.finding import HistoryFile, files_in, members_of
from memorybot.ingest.history.formats import Item, reader_of
from memorybot.ingest.limits import check_history
from memorybot.ingest.nesting import Nesting
from memorybot.types import Skipped

_EXPECTED = (
    "Give a ChatGPT, Claude or Open WebUI export, Gemini's activity in a Google Takeout (as JSON, not HTML), "
    "the transcripts of Claude Code (~/.claude/projects), Codex (~/.codex) or Gemini CLI (~/.gemini/tmp), "
    "llm's logs.db, a JSON Lines file by its own path, or the folder of a Node.js memorybot."
)
_TELLING_NAME = re.compile(r"^(?:conversations|session-|logs\.db)|\.jsonl", re.IGNORECASE)
_ZIP = b"PK\x03\x04"
_TELLING_BYTES = 1 << 20  # if so many show no history, a cut after them is not the cause


class NoHistoryError(SourceError):
    """Nothing in a file or a folder has a format that can be imported."""


def read_history(path: Path, limits: Limits) -> Iterator[Item]:
    """Yield a history's conversations and facts, counts of unknown records, and an error for each unreadable part."""
    if path.is_dir():
        return read_found(path, files_in(path), limits)
    return _Unpacking(limits).read(HistoryFile.at(path), Nesting(limits))


def read_found(place: Path, files: Iterable[HistoryFile], limits: Limits) -> Iterator[Item]:
    """Read those of a folder's files that are histories. Raises NoHistoryError if none is."""
    return _read_each(place, files, lambda file: _Unpacking(limits).read(file, Nesting(limits)))


def _read_each(
    place: Path, files: Iterable[HistoryFile], read: Callable[[HistoryFile], Iterator[Item]]
) -> Iterator[Item]:
    """Read the files of a folder or a zip. One that fails does not stop the others.

    The failure of a file that neither its name nor its content shows to be a history
    is reported only if nothing else was found.
    """
    is_any_read, failures, doubts = False, [], list[SourceError]()
    for file in files:
        is_history = False
        try:
            for item in read(file):
                is_history = is_any_read = True
                yield item
        except (SourceError, OSError) as caught:
            error = caught if isinstance(caught, SourceError) else _unreadable(file, caught)
            if isinstance(error, NoHistoryError) and not file.is_expected:
                continue
            if is_history or file.is_expected or _TELLING_NAME.search(file.path.name):
                failures.append(error)
            else:
                doubts.insert(0 if isinstance(error, ManifestError) else len(doubts), error)
    if not is_any_read:
        nothing = NoHistoryError(f"{place} holds no conversations.json, and no transcript.", _EXPECTED)
        raise [*failures, *doubts, nothing][0]
    yield from failures


def _unreadable(file: HistoryFile, error: OSError) -> SourceError:
    return SourceError(f"{file.path} cannot be read: {error.strerror or error}.", "Check its permissions.")


def _cut_short(file: HistoryFile) -> SourceError:
    return SourceError(f"{file.path} is cut short, so all after its last whole block is missing.", "Copy it again.")


class _Unpacking:
    """Reads one file on disk, and keeps all that is packed in it within the limits."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._size = 0

    def read(self, file: HistoryFile, nesting: Nesting) -> Iterator[Item]:
        """Yield at least one item for a history, even an empty one, or raise."""
        signature = file.head(len(llm.SIGNATURE))
        if signature.startswith(_ZIP) or file.path.suffix.lower() == ".zip":
            yield from self._read_zip(file, nesting)
            return
        if signature == llm.SIGNATURE and file.is_on_disk and llm.is_log(file.path):
            yield Skipped(0)
            yield from llm.read(file.path)
            return
        if file.is_expected:
            check_history(file.size, self._limits)
        if not (reader := reader_of(file, self._limits)):
            if len(file.head(_TELLING_BYTES)) < _TELLING_BYTES and file.is_cut():
                raise _cut_short(file)
            raise NoHistoryError(f"{file.path.name} is not a chat history.", _EXPECTED)
        yield Skipped(0)
        self._size += file.measure(self._limits)
        check_history(self._size, self._limits)
        if file.is_cut():
            yield _cut_short(file)
        yield from reader()

    def _read_zip(self, file: HistoryFile, nesting: Nesting) -> Iterator[Item]:
        inside = nesting.inside()
        if not file.is_on_disk:
            nesting.take(1, file.size)
        with members_of(file) as members:
            check_history(self._size + sum(one.size for one in members if one.is_expected), self._limits)
            yield from _read_each(file.path, members, lambda member: self.read(member, inside))
