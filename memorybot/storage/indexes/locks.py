"""The lock on an embedded index, which has one writer at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from memorybot.config import make_private_folder
from memorybot.errors import IndexDownError
from memorybot.storage.sql.waiting import patience

WAIT_SECONDS = 20  # the other may have been suspended with Ctrl-Z
POLL_SECONDS = 0.02


@contextmanager
def index_lock(folder: Path, kind: str) -> Iterator[None]:
    """Hold an index against other threads and processes. Raises IndexDownError after too long a wait."""
    lock = FileLock(make_private_folder(folder) / f"{kind}.lock")
    try:
        lock.acquire(min(WAIT_SECONDS, patience()), POLL_SECONDS)
    except Timeout:
        busy = f"Another memorybot is holding the index of {kind} in {folder}."
        raise IndexDownError(busy, "Let it finish, or end it.") from None
    try:
        yield
    finally:
        lock.release()
