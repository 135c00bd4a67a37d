"""Keeps uploaded files in the home and adds them to a store. None takes another's place without a question."""

import os
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from memorybot.config import make_private_folder
from memorybot.dialog import Dialog
from memorybot.documents.catalog import Catalog
from memorybot.errors import StoreError
from memorybot.events import Events, Notice, Question, Result
from memorybot.services.sources import add_sources, remove_sources
from memorybot.text import one_line, short_name, some_of, storable
from memorybot.workspace import Workspace

_NAME_BYTES = 230  # file systems take 255, and a number may be added
_LONGEST_SUFFIX = 16
_REPLY = r"(?:(?P<replace>replace)|(?P<both>keep both)|cancel|no)[.!]?"


class Upload(NamedTuple):
    name: str
    content: bytes


def add_uploads(workspace: Workspace, store: str, uploads: Sequence[Upload], dialog: Dialog) -> Events:
    """Add uploads. For those whose names the store has with other contents, it asks: replace, or keep both."""
    root = (workspace.settings.home / "uploads").resolve()
    catalog = workspace.stores.open(store).catalog()
    paths: list[Path] = []
    clashes: list[tuple[Upload, Path]] = []
    for upload in dict.fromkeys(Upload(_file_name(name), content) for name, content in uploads):
        earlier = _namesakes(catalog, upload.name, root)
        if same := next((path for path in earlier if _holds(path, upload.content)), None):
            yield Notice(f"The store already has {upload.name}.")
            paths.append(same)
        elif earlier and all(earlier[0] != taken for _, taken in clashes):
            clashes.append((upload, earlier[0]))
        else:
            paths.append(_save(upload, root / store))

    def add(paths: Sequence[Path]) -> Events:
        yield from add_sources(workspace, store, list(map(str, paths)), [root], dialog)

    def replace(upload: Upload, old: Path) -> Events:
        if old.is_relative_to(root) and not _is_in_another_store(workspace, store, old):
            _overwrite(old, upload.content)
            yield from add([old])
            return
        report = yield from add_sources(workspace, store, [str(_save(upload, root / store))], [root], dialog)
        if not report.skipped:  # the old file stays on the disk
            yield from remove_sources(workspace, store, str(old), [root], dialog)

    def on_reply(reply: re.Match[str]) -> Events:
        if reply["replace"]:
            for upload, old in clashes:
                yield from replace(upload, old)
        elif reply["both"]:
            numbered = [_save_numbered(upload, root / store) for upload, _ in clashes]
            yield Notice(f"Kept as {some_of([path.name for path in numbered])}.")
            yield from add(numbered)
        else:
            yield Result(f"Left out {names}. The store keeps what it had.")

    names = some_of([upload.name for upload, _ in clashes])
    if paths:
        yield from add(paths)
    if clashes:
        dialog.drop()  # a question on the cost of embedding comes again after this one
        text = f"The store {store} already has a different {names}. Replace it with the upload, or keep both?"
        yield dialog.ask(Question(text, ("replace", "keep both", "cancel")), _REPLY, on_reply)


def _namesakes(catalog: Catalog, name: str, root: Path) -> list[Path]:
    """The store's files that an upload may be a new version of: earlier uploads, or else its one file of that name."""
    files = [Path(source.key) for source in catalog.named(name) if short_name(source.key) != source.key]
    return [path for path in files if path.is_relative_to(root)] or (files if len(files) == 1 else [])


def _is_in_another_store(workspace: Workspace, store: str, path: Path) -> bool:
    """Whether another store may read this file, as one does that had this store's name, and so its folder."""
    others = (workspace.stores.open(name) for name in workspace.stores.names() if name != store)
    try:
        return any(other.sources.get(str(path)) for other in others)
    except StoreError:
        return True


def _holds(path: Path, content: bytes) -> bool:
    return os.access(path, os.R_OK) and path.stat().st_size == len(content) and path.read_bytes() == content


def _save(upload: Upload, folder: Path) -> Path:
    """Save an upload under its name. If a file that was removed from the store has that, it goes in a subfolder."""
    paths = (folder / (str(number) if number > 1 else "") / upload.name for number in count(1))
    return next(path for path in paths if _create(path, upload.content))


def _save_numbered(upload: Upload, folder: Path) -> Path:
    wanted = folder / upload.name
    paths = (wanted.with_stem(f"{wanted.stem} ({number})") for number in count(2))
    return next(path for path in paths if _create(path, upload.content))


def _create(path: Path, content: bytes) -> bool:
    """Write a file unless the path is taken. Returns whether it now has this content."""
    try:
        make_private_folder(path.parent)
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return path.is_file() and _holds(path, content)
    return True


def _overwrite(path: Path, content: bytes) -> None:
    """By way of a hidden file, so that a full disk leaves the old one whole."""
    partial = make_private_folder(path.parent) / f".{path.name}.partial"
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _file_name(given: str) -> str:
    """An upload's name without any folder. One that is too long keeps its start and its suffix."""
    name = one_line(storable(given)).replace("\\", "/").rpartition("/")[2].lstrip(".") or "upload"
    suffix = Path(name).suffix[:_LONGEST_SUFFIX]
    if len(name.encode()) <= _NAME_BYTES:
        return name
    return name.encode()[: _NAME_BYTES - len(suffix.encode())].decode(errors="ignore") + suffix
