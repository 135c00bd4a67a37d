"""Decides which files are read at once, and which wait for the user's yes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from memorybot.config import Limits
from memorybot.documents.store import ContextStore
from memorybot.documents.sync.changes import Changes, File
from memorybot.documents.sync.folders import Folder
from memorybot.errors import MemorybotError, SourceError
from memorybot.ingest import ocr, readers
from memorybot.ingest.limits import check_file
from memorybot.text import count, file_size

LARGE_FILES = 1_000
LARGE_BYTES = 200_000_000

Agreed = Callable[[Folder | None], bool]  # to the batches of a folder or, for None, to reading outdated sources again


class Batch(NamedTuple):
    """Files that wait for a yes."""

    what: str
    files: list[File]


def batches_to_confirm(changes: Changes, folders: Sequence[Folder], agreed: Agreed) -> Iterator[Batch]:
    """New files and changed ones are apart, so that an edit does not wait behind a large import."""
    for folder in folders:
        for kind, all_files in (("new", changes.new), ("changed", changes.changed)):
            files = [one for one in all_files if one.folder == folder.name and one.path not in changes.failed_before]
            files = readable(files, changes.ingestion.limits)
            if not agreed(folder) and is_large(files):
                yield Batch(f"{describe(files, f'{kind} file')} in {folder.path}", files)
    if changes.outdated and not agreed(None):
        is_paid = _is_paid(changes.ingestion.store)
        if is_paid or is_large(changes.outdated):
            cost = ", and send the passages that change to a paid embedder" if is_paid else ""
            yield Batch(f"{describe(changes.outdated, 'source')} again with the newer readers{cost}", changes.outdated)


def readable(files: Iterable[File], limits: Limits) -> list[File]:
    """Those that are not refused by their name or size. A video takes no time, so it must not hold back a note."""
    has_ocr, kept = ocr.is_installed(), []
    for file in files:
        with suppress(SourceError):
            readers.check_format(file.path)
            check_file(file.size, limits)
            if has_ocr or not readers.is_picture(file.path):
                kept.append(file)
    return kept


def is_large(files: Sequence[File]) -> bool:
    return len(files) > LARGE_FILES or sum(file.size for file in files) > LARGE_BYTES


def describe(files: Sequence[File], noun: str) -> str:
    return f"{count(len(files), noun)} ({file_size(max(sum(file.size for file in files), 1_000))})"


def _is_paid(store: ContextStore) -> bool:
    try:
        return store.corpus.embedding.embedder().is_paid
    except MemorybotError:  # it lacks its key
        return True
