"""Finds the conversations in a file, a zip or an unpacked export, and tells the formats apart by their keys."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.history import chatgpt, claude, jsonl
from memorybot.ingest.limits import check_history, check_nesting
from memorybot.text import decode
from memorybot.types import Fact, Thread

_EXPORT_FILES = "conversations*.json"
_FOLDERS_DOWN = 3  # not the whole tree, in case it is a home folder
_READER_OF_KEY = {"mapping": chatgpt.read, "chat_messages": claude.read}
_FORMATS = "Give a ChatGPT or Claude export, a JSON Lines file, or the folder of a Node.js memorybot."


def read_history(path: Path, limits: Limits) -> Iterator[Thread | Fact | SourceError]:
    """Yield a history's conversations and facts, and an error for each item or line that cannot be read."""
    found = False
    for name, data in _contents(path, limits):
        found = True
        text = decode(data)
        if text.lstrip().startswith("["):
            check_nesting(data, limits)
            yield from _read_array(name, text)
        elif text.lstrip().startswith("{") or name.lower().endswith(".jsonl"):
            for line in text.split("\n"):  # each alone, since a broken one leaves brackets open
                if line.count("[") + line.count("{") > limits.max_json_depth:
                    check_nesting(line.encode(errors="replace"), limits)
            yield from jsonl.read(text)
        else:
            raise SourceError(f"{name} is not a chat history.", _FORMATS)
    if not found:
        raise SourceError(f"{path} holds no conversations.json.", _FORMATS)


def _contents(path: Path, limits: Limits) -> Iterator[tuple[str, bytes]]:
    """Yield the name and bytes of each history file in a file, a folder or a zip."""
    if path.is_dir() or not zipfile.is_zipfile(path):
        for file in _export_files(path) if path.is_dir() else [path]:
            check_history(file.stat().st_size, limits)
            if file.suffix.lower() == ".zip":
                raise SourceError(f"{file} is a damaged or incomplete zip.", "Download it again.")
            yield file.name, file.read_bytes()
        return
    try:
        with zipfile.ZipFile(path) as archive:
            # Only these count towards the limit: the pictures beside them are never unpacked.
            members = [one for one in archive.infolist() if fnmatch(PurePosixPath(one.filename).name, _EXPORT_FILES)]
            check_history(sum(one.file_size for one in members), limits)
            for member in members:
                yield member.filename, archive.read(member)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise SourceError(f"{path} cannot be unpacked: {error}.", "Download it again.") from error


def _export_files(folder: Path) -> list[Path]:
    """Find the export's files at the shallowest depth that has any. Unpacking a zip often adds a folder or two."""
    levels = (sorted(folder.glob("*/" * depth + _EXPORT_FILES)) for depth in range(_FOLDERS_DOWN + 1))
    return next(filter(None, levels), [])


def _read_array(name: str, text: str) -> Iterator[Thread | Fact | SourceError]:
    """Read a JSON array of ChatGPT or Claude conversations, or of memorybot's own messages."""
    try:
        items: list[Any] = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SourceError(f"{name} is not valid JSON: {error}.", "Export or download it again.") from error
    if items and isinstance(items[0], dict) and "role" in items[0]:  # our own messages, saved as one array
        yield from jsonl.read("\n".join(map(json.dumps, items)))
        return
    readers = [
        next((read for key, read in _READER_OF_KEY.items() if isinstance(item, dict) and key in item), None)
        for item in items
    ]
    if items and not any(readers):
        raise SourceError(f"{name} is not a chat history.", _FORMATS)
    for number, (item, read) in enumerate(zip(items, readers, strict=True), 1):
        try:
            if read is None:
                raise KeyError("messages")
            yield read(item)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError, OSError) as error:
            yield SourceError(f"Conversation {number} of {name} has an unknown form ({type(error).__name__}: {error}).")
