"""Names the backups and exports that lie in the home. An erasure leaves them, since they are the user's own files."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.config import Settings
from memorybot.events import Events, Notice
from memorybot.ingest.own_files import is_backup, is_export
from memorybot.services.backup import SCRATCH_PREFIX
from memorybot.storage.sql.peek import RECORD_FILE

if TYPE_CHECKING:
    from memorybot.retrieval.phrase import Phrase

_LARGEST_LINE = 20_000_000  # characters read at once
_OF_PROGRAMS = (".git", "node_modules", "site-packages")  # the home may be a clone
_JSON_ESCAPE = re.compile(r"\\(?:u([\da-fA-F]{4})|[nrt]|(.))")


def name_copies(settings: Settings, phrase: "Phrase | None" = None) -> Events:
    """Name every backup in the home, and the exports: with a phrase, those and other JSON files that hold it."""
    for path in _candidates(settings):
        with suppress(OSError):
            if path.is_dir() or is_backup(path):
                yield Notice(f"{path} is a backup. It is left as it is, with whatever it holds: delete or replace it.")
            elif not phrase and is_export(path):
                yield Notice(f"{path} is an export. It is left as it is, with whatever it holds.")
            elif phrase and (_is_beside_the_logs(path, settings.home) or is_export(path)) and _holds(path, phrase):
                yield Notice(f"{path} also holds the words. It is your own file, and is left as it is.")


def _candidates(settings: Settings) -> Iterator[Path]:
    """The home's files outside its records, and the folders that are copies of a record."""
    records = (settings.stores_dir, settings.memory_dir, settings.home / "tables")
    for name, folders, files in os.walk(settings.home):
        folder = Path(name)
        if folder in records or folder.name in _OF_PROGRAMS:
            folders.clear()
        elif folder != settings.home and (RECORD_FILE in files or _is_scratch(folder, files)):
            folders.clear()
            yield folder
        else:
            yield from (folder / file for file in sorted(files) if os.path.isfile(folder / file))


def _is_scratch(folder: Path, files: list[str]) -> bool:
    """Whether a backup that was killed left this folder."""
    return folder.name.startswith(SCRATCH_PREFIX) and "record-0" in files


def _is_beside_the_logs(path: Path, home: Path) -> bool:
    return path.suffix != ".md" and (
        path.parent == home / "chat_logs" or (path.parent == home and ".json" in path.name)
    )


def _holds(path: Path, phrase: "Phrase") -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        lines = iter(lambda: file.readline(_LARGEST_LINE), "")
        return any(phrase.is_in(_JSON_ESCAPE.sub(_unescaped, line)) for line in lines)


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else escape[2] or " "
