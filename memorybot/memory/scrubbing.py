"""Takes what was erased from the memory's record out of the files: the record's own, the indexes' and the logs."""

from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from filelock import FileLock, Timeout

from memorybot.errors import IndexDownError, StoreError
from memorybot.storage.backends import Backends
from memorybot.storage.files import FileChangeError, attempt_all, change_files, unfinished_erasure
from memorybot.storage.sql.database import WRITER_WAIT_SECONDS, Database
from memorybot.storage.sql.erasure import ErasureRecord


class Scrubber:
    """Finishes erasures. Each step is safe to repeat, and is noted as done only afterwards, so a kill loses none."""

    def __init__(
        self, backends: Backends, database: Database, clean_files: Callable[[str, list[list[str]]], None]
    ) -> None:
        self._backends = backends
        self._database = database
        self._clean_files = clean_files
        # The id of the last erasure that this home's indexes are rid of. Homes that share a record each have their own.
        self._purged = database.folder / "purged"
        self._lock_file = database.folder / "erasure.lock"

    def run(self) -> None:
        """Finish all erasures, or raise. Two runs at once are safe, but waiting for the other saves work."""
        lock = FileLock(self._lock_file)
        with suppress(Timeout, OSError):
            lock.acquire(WRITER_WAIT_SECONDS)
        try:
            self._run()
        finally:
            lock.release()

    def run_if_idle(self, *, only_indexes: bool = False) -> None:
        """Like `run`, but leave the work to a process that is already at it. A failure waits for the next run."""
        if only_indexes and (self._is_purged() or self._database.meta("unscrubbed")):
            return
        with suppress(Timeout, StoreError, OSError), FileLock(self._lock_file, timeout=0):
            self._run()

    def in_left_behind(self, work: Callable[[Database], object]) -> None:
        """Do the same in the embedded memory too, which stays in the home after a move to PostgreSQL."""
        embedded = self._backends.embedded
        if self._backends.records is not embedded and embedded.find("memory", ""):
            with closing(embedded.open("memory", "")) as database:
                work(database)

    def _run(self) -> None:
        try:
            attempt_all([partial(self._scrub, self._database), partial(self.in_left_behind, self._scrub)])
        except FileChangeError as error:
            raise unfinished_erasure(error) from error

    def _scrub(self, database: Database) -> None:
        attempt_all([lambda: ErasureRecord(database).finish(self._clean_files), lambda: self._scrub_record(database)])

    def _scrub_record(self, database: Database) -> None:
        erasure, is_unscrubbed = database.meta("erasure"), database.meta("unscrubbed")
        try:
            if database is not self._database:
                if is_unscrubbed:
                    self._backends.erase_indexes(database)
            elif is_unscrubbed or not self._is_purged():
                self._backends.purge_indexes(database)
                change_files("write", self._purged, lambda: self._purged.write_text(erasure))
        except IndexDownError as error:
            kept = "All else is erased, and its part will be when it is back."
            raise IndexDownError(error.message, f"{error.hint} {kept}") from error
        finally:
            if is_unscrubbed:
                database.scrub()
        if is_unscrubbed:
            ErasureRecord(database).mark_scrubbed(erasure)

    def _is_purged(self) -> bool:
        try:
            purged = self._purged.read_text("ascii", "replace")
        except OSError:
            purged = ""
        return purged == self._database.meta("erasure")
