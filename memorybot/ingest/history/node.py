"""Reads the files of the Node.js memorybot. Its vectors are from a retired model, so only the text is read."""

import json
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path, PureWindowsPath
from typing import Any

from memorybot.config import Limits, read_env_file
from memorybot.errors import SourceError
from memorybot.ingest.history.times import parse_time
from memorybot.ingest.limits import check_history, check_nesting
from memorybot.text import decode, one_line, storable
from memorybot.types import Message, Section, Thread

_DOCSTORE = "docstore.json"
_UNNAMED = "web pages and videos from the Node.js memorybot"  # it kept no address for these
_PARSE_ERRORS = (ValueError, TypeError, KeyError, AttributeError, RecursionError)


@dataclass(frozen=True)
class NodeFolder:
    """The folders of an installation of the Node.js memorybot."""

    root: Path
    stores_dir: Path
    memory_dir: Path
    only: Collection[Path] | None = None  # the docstores to read, if not all

    @classmethod
    def find(cls, path: Path) -> "NodeFolder | None":
        """Find the installation at this path, which may also be its db/, its memory/ or one of its stores."""
        for root in (path, *path.parents[:2]):
            variables = read_env_file(root)
            stores_dir = root / (variables.get("VECTOR_STORE_BASE_DIR") or "db")
            memory_dir = root / (variables.get("MEMORY_VECTOR_STORE_DIR") or "memory")
            whole = cls(root, stores_dir, memory_dir)
            files = [*whole.stores().values(), *filter(None, [whole.memory()])]
            if inside := [file for file in files if root == path or file.is_relative_to(path)]:
                return cls(root, stores_dir, memory_dir, inside)
        return None

    def stores(self) -> dict[str, Path]:
        """Map each context store's name to its docstore file."""
        found = {path.parent.name: path for path in sorted(self.stores_dir.glob(f"*/{_DOCSTORE}"))}
        found.setdefault("default", self.stores_dir / _DOCSTORE)  # its first versions had one store, in db/ itself
        return {name: path for name, path in found.items() if self._has(path) and path.parent != self.memory_dir}

    def memory(self) -> Path | None:
        """Return the memory's docstore file, if there is one."""
        return self.memory_dir / _DOCSTORE if self._has(self.memory_dir / _DOCSTORE) else None

    def prompt(self) -> Path | None:
        """Return the system prompt's file, if there is one."""
        return next((path for path in (self.root / "src/prompt.txt", self.root / "prompt.txt") if path.is_file()), None)

    def paths_in_docs(self, sources: Collection[str]) -> dict[str, str]:
        """Map each source to its path within the docs folder.

        The paths may be from another machine, so that folder is recognised by its name.
        """
        docs_dir = self.root / (read_env_file(self.root).get("DOCS_DIR") or "docs")
        # A Windows path takes both kinds of slash.
        paths = {source: PureWindowsPath(source) for source in sources if "://" not in source}
        names = ("docs", PureWindowsPath(docs_dir).name)
        source_counts = Counter(folder for path in paths.values() for folder in path.parents if folder.name in names)
        own = PureWindowsPath(docs_dir)
        docs = max(
            source_counts, key=lambda folder: (folder == own, source_counts[folder], len(folder.parts)), default=own
        )
        return {
            source: path.relative_to(docs).as_posix()
            for source, path in paths.items()
            if docs in path.parents and ".." not in path.relative_to(docs).parts
        }

    def _has(self, path: Path) -> bool:
        return path.is_file() and (self.only is None or path in self.only)


def read_store(path: Path, limits: Limits) -> dict[str, list[Section]]:
    """Read each source's passages, without the duplicates that adding a file twice left."""
    sources: dict[str, dict[Section, None]] = defaultdict(dict)
    try:
        for text, metadata in _documents(path, limits):
            source = storable(str(metadata.get("source") or _UNNAMED))
            sources[source][Section(text, place=_place(source, metadata))] = None
    except _PARSE_ERRORS as error:
        raise _damaged(path, error) from error
    return {source: list(sections) for source, sections in sources.items()}


def read_memory(path: Path, logs: Path, limits: Limits) -> Iterator[Thread]:
    """Yield the memory as one conversation for each day. It has no dates, so they come from the chat logs."""
    try:
        entries = [
            (text, metadata.get("type") == "answer") for text, metadata in _documents(path, limits) if text.strip()
        ]
    except _PARSE_ERRORS as error:
        raise _damaged(path, error) from error
    times = _logged_times([None if is_answer else text for text, is_answer in entries], logs)
    is_dated = any(times)
    time = next(filter(None, times), None) or parse_time(path.stat().st_mtime)
    messages = []
    for (text, is_answer), logged in zip(entries, times, strict=True):
        time = logged or time
        messages.append(Message("assistant" if is_answer else "user", text, time, origin="import"))
    for day, group in groupby(messages, key=lambda message: message.time.astimezone(UTC).date()):
        yield Thread(f"node-{day if is_dated else 'undated'}", tuple(group), has_exact_times=False)


def _documents(path: Path, limits: Limits) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the text and metadata of each entry in a docstore file."""
    try:
        check_history(path.stat().st_size, limits)
        check_nesting(data := path.read_bytes(), limits)
    except SourceError as error:
        raise SourceError(f"Skipped {path}: {error.message}", error.hint) from error
    for _, document in json.loads(decode(data)):
        yield storable(document["pageContent"]), document.get("metadata") or {}


def _place(source: str, metadata: dict[str, Any]) -> str:
    """Return the page, row or lines to cite for a passage, or "" if its metadata has none."""
    location, name = metadata.get("loc") or {}, source.lower()
    if "pageNumber" in location:
        return f"page {location['pageNumber']}"
    if name.endswith(".csv") and "line" in metadata:
        return f"row {metadata['line'] + 1}"  # it did not count the header
    if name.endswith((".md", ".txt")) and "lines" in location:  # in other formats, they are lines of extracted text
        return f"lines {location['lines']['from']}-{location['lines']['to']}"
    return ""


def _logged_times(questions: list[str | None], logs: Path) -> list[datetime | None]:
    """Find each question's time in the logs. Matches from the end, since logs outlast a reset of the memory."""
    entries = sorted(entry for path in logs.glob("*.json") for entry in _log_entries(path))
    positions = defaultdict(list)
    for position, (_, question) in enumerate(entries):
        positions[question].append(position)
    times: list[datetime | None] = []
    before = len(entries)
    for asked in reversed(questions):
        candidates = positions.get(one_line(asked), []) if asked else []
        if earlier := bisect_left(candidates, before):
            before = candidates[earlier - 1]
        times.append(entries[before][0] if earlier else None)
    return times[::-1]


def _log_entries(path: Path) -> list[tuple[datetime, str]]:
    try:
        entries = json.loads(decode(path.read_bytes()))
        return [(parse_time(entry["timestamp"]).astimezone(), one_line(entry["question"])) for entry in entries]
    except (*_PARSE_ERRORS, SourceError):
        return []  # that day's messages take the date of the ones before them


def _damaged(path: Path, error: Exception) -> SourceError:
    return SourceError(f"{path} is damaged ({one_line(str(error), 80)}).", "Restore it from a backup.")
