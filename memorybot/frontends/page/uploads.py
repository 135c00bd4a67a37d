"""Keeps uploaded files in the home, and never one in the place of another."""

from collections.abc import Iterable
from pathlib import Path

from memorybot.config import make_private_folder
from memorybot.events import Notice
from memorybot.text import one_line, storable


def save_uploads(files: Iterable[tuple[str, bytes]], folder: Path) -> tuple[list[Path], list[Notice]]:
    """Where each file is now, and what to say about names that were taken."""
    paths, notices = [], []
    for given, content in files:
        wanted = make_private_folder(folder) / _file_name(given)
        path, is_new = _save(content, wanted)
        paths.append(path)
        if not is_new:
            notices.append(Notice(f"{wanted.name} was uploaded before, and is kept once, as {path.name}."))
        elif path != wanted:
            notices.append(Notice(f"A different {wanted.name} was uploaded before. This one is kept as {path.name}."))
    return list(dict.fromkeys(paths)), notices


def _save(content: bytes, wanted: Path) -> tuple[Path, bool]:
    path, number = wanted, 1
    while True:
        try:
            with path.open("xb") as file:  # another tab may be saving the same name
                file.write(content)
            return path, True
        except FileExistsError:
            if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
                return path, False
        number += 1
        path = wanted.with_stem(f"{wanted.stem} ({number})")


def _file_name(given: str) -> str:
    """A safe name for an upload: without a folder, and without the quote that would end it in a command."""
    name = one_line(storable(given)).replace("\\", "/").rpartition("/")[2].replace('"', "'")
    return name[-80:].lstrip(".") or "upload"
