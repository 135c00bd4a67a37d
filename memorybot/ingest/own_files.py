"""Recognises what memorybot itself wrote, in any home.

As documents, its logs and exports would bring back what was forgotten or private, and pass its answers off as sources.
"""

import os
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from memorybot.errors import SourceError

BACKUP_COMMENT = b"memorybot backup"
DEEPEST_IN_A_RECORD = 4  # levels below its folder

_RECORD = "record.sqlite"
_BESIDE_A_RECORD = {f"{_RECORD}-wal", f"{_RECORD}-shm", "creation.lock", "index", "drafts", "locks"}
_NODE_STORE = {"args.json", "docstore.json", "hnswlib.index"}
_STRING = r'"(?:[^"\\]|\\.)*+"'
_LOG = re.compile(r"## \d{4}-\d\d-\d\d \d\d:\d\d:\d\d [-+]\d+, store .*\s+\*\*You\*\*")
_NODE_LOG = re.compile(rf'\[\s*\{{\s*"timestamp":\s*{_STRING},\s*"question":\s*{_STRING}\s*\}}')
_DAY_AS_JSON = re.compile(r"\d{4}-\d\d-\d\d\.json")
_EXPORT = re.compile(
    rf'\{{"conversation": {_STRING}, "store": {_STRING}, "role": "(?:user|assistant)", '
    rf'|\{{"fact": {_STRING}, "subject": {_STRING}, "store": {_STRING}, "time": '
)
_HEAD_BYTES = 20_000


class OwnFileError(SourceError):
    """A file is memorybot's own. In a folder or an archive that is no failure: it is passed over."""

    def __init__(self, what: str, hint: str = "") -> None:
        super().__init__(f"It is {what}, which is never taken in as a document.", hint)


def check_content(name: str, data: bytes) -> None:
    """Raise for a log or an export, wherever it lies and whatever it is called now."""
    head = _as_text(data[:_HEAD_BYTES])
    if _is_log(name, head):
        raise OwnFileError("a log of memorybot's", "Past conversations are recalled from the memory.")
    if _EXPORT.match(head):
        raise OwnFileError("an export of memorybot's", "memorybot import takes it into the memory.")


def check_archive(archive: ZipFile) -> None:
    """Raise for a backup."""
    if _is_backup(archive):
        raise OwnFileError("a backup of memorybot's", "To restore it, unpack it and use the folder as --home.")


def is_export(path: Path) -> bool:
    return bool(_EXPORT.match(_head_of(str(path))))


def is_backup(path: Path) -> bool:
    """Whether a file is a backup, whatever it is called. A tar archive is known by the record near its start."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    with suppress(zlib.error, BadZipFile, ValueError, NotImplementedError):
        if head.startswith(b"PK"):
            with ZipFile(path) as archive:
                return _is_backup(archive)
        if head.startswith(b"\x1f\x8b"):
            head = zlib.decompressobj(wbits=31).decompress(head, _HEAD_BYTES)
    return head[257:262] == b"ustar" and f"/{_RECORD}".encode() in head


def _is_backup(archive: ZipFile) -> bool:
    """One from before they had a comment begins with a record and its empty log."""
    first, second = [*archive.namelist(), "", ""][:2]
    return archive.comment == BACKUP_COMMENT or (first.endswith(f"/{_RECORD}") and second == f"{first}-wal")


def check_place(path: Path) -> None:
    """Raise for a record, or for a file of its indexes and drafts."""
    path = Path(os.path.abspath(path))
    for entry in [path, *path.parents][:DEEPEST_IN_A_RECORD]:
        is_suspect = entry.name in {_RECORD, *_BESIDE_A_RECORD, *_NODE_STORE} and os.access(entry.parent, os.R_OK)
        if is_suspect and entry.name in record_entries(os.listdir(entry.parent)):
            raise OwnFileError("part of a store or memory of memorybot's")


def own_entries(folder: str, names: Collection[str]) -> set[str]:
    """The records and logs in a folder. A walk leaves them out, since they change with every turn."""
    if os.path.basename(folder) != "chat_logs":
        return record_entries(names)
    return {name for name in names if _is_log(name, _head_of(os.path.join(folder, name)))}


def record_entries(names: Collection[str]) -> set[str]:
    """Which of the files and folders in one folder are a store's or the memory's."""
    if _RECORD in names and (beside := _BESIDE_A_RECORD.intersection(names)) - {"drafts", "locks"}:
        return {_RECORD, *beside}
    return _NODE_STORE if all(name in names for name in _NODE_STORE) else set()


def _is_log(name: str, head: str) -> bool:
    return bool(
        _LOG.match(head) or name == ".input_history" or (_DAY_AS_JSON.fullmatch(name) and _NODE_LOG.match(head))
    )


def _head_of(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return _as_text(file.read(_HEAD_BYTES))
    return ""


def _as_text(head: bytes) -> str:
    return head.decode("utf-8-sig", "replace").lstrip()
