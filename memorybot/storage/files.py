"""Checksums of files, and deleting and renaming them with every failure reported.

Windows will not delete or rename a file that is open or mapped. So callers close their own first, and a refusal is
tried again briefly, since a search, tantivy's own threads or a virus scanner hold a file only for a moment.
"""

import gc
import shutil
import time
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from memorybot.errors import StoreError

_RETRY_SECONDS = (0.02, 0.1, 0.4)


class FileChangeError(StoreError):
    """A file cannot be deleted, renamed or rewritten."""


def unfinished_erasure(error: FileChangeError) -> FileChangeError:
    """The error for an erasure that is committed, but whose data is still in a file."""
    hint = f"{error.hint} The next start, or memorybot doctor, then finishes it."
    return FileChangeError(f"The erasure is not finished. {error.message}", hint)


def file_checksum(path: Path, checksum: int = 0) -> int:
    """The CRC-32 of a file, continuing from `checksum`."""
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            checksum = zlib.crc32(block, checksum)
    return checksum


def change_files(verb: str, path: Path, change: Callable[[], object]) -> None:
    """Run a change that is safe to repeat. If it keeps failing, raise "Cannot VERB PATH" with the cause and the fix."""
    for pause in (*_RETRY_SECONDS, None):
        try:
            change()
            return
        except OSError as error:
            is_refused = isinstance(error, PermissionError)
            if pause is not None and is_refused:
                gc.collect()  # tantivy unmaps a file with its last reference, which an old traceback may hold
                time.sleep(pause)
                continue
            fix = "Check the disk and its free space."
            if is_refused:
                fix = "Close any other memorybot or program that has it open, and check its permissions."
            raise FileChangeError(f"Cannot {verb} {path}: {error.strerror or error}.", fix) from error


def delete_folder(folder: Path) -> None:
    """Delete a folder with all that is in it, if it is there."""

    def delete() -> None:
        try:
            shutil.rmtree(folder)
        except FileNotFoundError:
            if folder.exists():  # another process is deleting it too, and may not finish
                delete()

    change_files("delete", folder, delete)


def rewrite_each(paths: Iterable[Path], rewrite: Callable[[Path], object]) -> None:
    """Call `rewrite` on every file, also after one has failed, and then raise the first failure."""
    attempt_all(partial(change_files, "rewrite", path, partial(rewrite, path)) for path in paths)


def attempt_all(steps: Iterable[Callable[[], object]]) -> None:
    """Run every step and then raise the first StoreError, so that one failure does not leave the rest unerased."""
    failures = []
    for step in steps:
        try:
            step()
        except StoreError as error:
            failures.append(error)
    if failures:
        raise failures[0]
