"""Takes up changes in docs/ and the followed folders while a chat, the page or a server is open."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from itertools import count
from typing import NamedTuple

from memorybot.background import Background
from memorybot.errors import MemorybotError, describe_os_error
from memorybot.events import Event, Events, Notice, Progress
from memorybot.services.following import followed
from memorybot.services.syncing import refresh
from memorybot.workspace import Workspace

_TICK_MS = 500  # how soon it sees that another store or folder is to be watched
_QUIET_MS = 300  # an editor's save is several steps, of which one may be a deletion
_RESCAN_SECONDS = 60  # a network drive reports no changes
_POLL_SECONDS = 3  # where the system refuses to watch, as it does past its limit on watches


class _Target(NamedTuple):
    """What is watched. A folder's device and inode tell when it was replaced, or its drive was plugged in."""

    store: str = ""
    folders: tuple[tuple[str, int, int], ...] = ()


class Watcher:
    """Syncs the current store in a thread of its own, whenever one of its folders changes."""

    def __init__(self, workspace: Workspace, store: Callable[[], str]) -> None:
        self.progress: Progress | None = None
        self._workspace = workspace
        self._store = store
        self._job: Background | None = None
        self._busy = threading.Lock()
        self._is_stopping = False
        self._is_due = False
        self._last_error = ""

    def start(self, tell: Callable[[Event], None], on_progress: Callable[[], None], after: Background | None) -> None:
        """Begin to watch, once the job `after` has ended. Both functions are called in the watcher's thread."""
        self._tell, self._on_progress = tell, on_progress
        self._job = self._job or self._workspace.run_in_background(self._watch(after))

    def between_syncs(self, work: Iterable[Event] = ()) -> Events:
        """Wait for the running sync, and start no other during `work`, which may change or delete the store."""
        try:
            while not self._busy.acquire(timeout=0.1):
                if progress := self.progress:
                    yield progress
        except BaseException:  # Ctrl-C while waiting also stops what was waited for
            self.stop_sync()
            raise
        try:
            yield from work
        finally:
            self._busy.release()

    def stop_sync(self) -> None:
        """Stop the running sync at its next step. The next change in a folder goes on with it."""
        self._is_stopping = True

    def close(self) -> None:
        if self._job:
            self._job.cancel()

    def _watch(self, after: Background | None) -> Events:
        while after and not after.done:
            time.sleep(0.1)
            yield Progress("Watching")  # at which it can be cancelled
        target, self._last_error = _Target(), after.failure if after else ""
        while True:
            with closing(self._ticks(target)) as ticks:
                scanned = float("-inf")  # once it watches, a scan finds what changed before
                for has_changed in ticks:
                    yield Progress("Watching")
                    self._is_due |= has_changed
                    if not self._busy.acquire(blocking=False):
                        continue
                    try:
                        if (current := self._target()) != target:
                            target = current
                            break
                        if target.store and time.monotonic() > scanned + _RESCAN_SECONDS:
                            scanned = time.monotonic()
                            self._is_due |= not self._workspace.stores.open(target.store).is_sync_stopped
                        if target.store and self._is_due:
                            yield from self._sync(target.store)
                    except (MemorybotError, OSError) as error:
                        self._report(describe_os_error(error) if isinstance(error, OSError) else error)
                    finally:
                        self._busy.release()

    def _target(self) -> _Target:
        workspace, store, folders = self._workspace, self._store(), []
        if not workspace.stores.has(store):  # another process deleted or renamed it, and opening would create it
            return _Target()
        for path in (workspace.settings.docs_dir.resolve(), *(one.path for one in followed(workspace, store))):
            with suppress(OSError):
                status = os.stat(path)
                folders.append((str(path), status.st_dev, status.st_ino))
        return _Target(store, tuple(folders))

    def _ticks(self, target: _Target) -> Generator[bool, None, None]:
        """Yield about twice a second, without end, whether a file may have changed."""
        import watchfiles

        from memorybot.documents.sync.folders import own_folders
        from memorybot.ingest.files import is_hidden
        from memorybot.ingest.ignore import IGNORE_FILES

        roots, own = [path for path, *_ in target.folders], own_folders(self._workspace.settings)

        def may_matter(_: object, path: str) -> bool:
            names = os.path.relpath(path, max(filter(path.startswith, roots), key=len, default=path)).split(os.sep)
            is_in_sight = not any(is_hidden(name) and name not in (os.curdir, *IGNORE_FILES) for name in names)
            return is_in_sight and not os.path.join(path, "").startswith(own)

        if roots:
            # Without a filter, since it would hold back the ticks too for as long as a hidden file keeps changing.
            changes = watchfiles.watch(
                *roots,
                watch_filter=None,
                step=_QUIET_MS,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )
            with suppress(OSError, RuntimeError, UnicodeError), closing(changes):
                yield from (any(may_matter(*change) for change in batch) for batch in changes)
        for tick in count():
            yield bool(roots) and tick % (_POLL_SECONDS * 1_000 // _TICK_MS) == 0
            time.sleep(_TICK_MS / 1_000)

    def _sync(self, store: str) -> Events:
        self._is_due = self._is_stopping = False

        def work() -> Events:
            self._is_due = not (yield from refresh(self._workspace, store, waits=False))
            self._last_error = ""

        try:
            with closing(work()) as events:
                for event in events:
                    if isinstance(event, Progress):
                        self.progress = event
                        self._on_progress()
                    else:
                        self._tell(event)
                    if self._is_stopping:
                        break
                    yield Progress("Watching")
        finally:
            if self.progress:
                self.progress = None
                self._on_progress()

    def _report(self, error: MemorybotError) -> None:
        if str(error) != self._last_error:
            self._tell(Notice(f"Changes in the folders were not taken up. {error}", error))
        self._last_error = str(error)
