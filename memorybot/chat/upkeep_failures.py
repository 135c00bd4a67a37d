"""What upkeep has failed on. That stays to be done, but is tried last and in ever smaller batches."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from memorybot.errors import MemorybotError
from memorybot.models.rejections import (
    ForbiddenError,
    RejectedError,
    ServerFaultError,
    TooLongError,
    UnusableReplyError,
)

if TYPE_CHECKING:
    from memorybot.storage.sql.settings import SettingsRecord

CONTENT_ERRORS = (RejectedError, TooLongError, UnusableReplyError)  # which may be due to one message alone
COUNTED_ERRORS = (*CONTENT_ERRORS, ForbiddenError, ServerFaultError)  # those may be too, but are mostly an outage

_MOST_KEPT = 1_000
_FAILED_RUNS = "failed upkeep runs"
_RUNS_BEFORE_A_WARNING = 2


class Failures:
    """How many requests have failed for each of a user's messages, or remembered lines. Only ids are kept."""

    def __init__(self, settings: "SettingsRecord", user: str, kind: str) -> None:
        self._settings, self._user, self._key = settings, user, f"failed {kind}"
        self._counts: dict[int, int] = dict(settings.get(user, self._key, []))

    def __len__(self) -> int:
        return len(self._counts)

    def of(self, id: int) -> int:
        return self._counts.get(id, 0)

    def least(self, ids: Iterable[int]) -> int:
        return min(map(self.of, ids), default=0)

    def next_batch(self, ids: Sequence[int], size: int) -> Sequence[int]:
        """The ones to send next. From the second failure on, a batch is halved, so that the cause ends up alone."""
        level = max(self.least(ids), 1)
        return [id for id in ids if self.of(id) <= level][: max(size >> (level - 1), 1)]

    @contextmanager
    def counting(self, ids: Sequence[int]) -> Iterator[None]:
        """Count a failure of the request for these, or forget theirs if it succeeds."""
        others = {id: count for id, count in self._counts.items() if id not in ids}
        try:
            yield
        except COUNTED_ERRORS:
            self._save(others | {id: self.of(id) + 1 for id in ids})
            raise
        self._save(others)

    def _save(self, counts: dict[int, int]) -> None:
        if counts != self._counts:
            self._counts = counts
            self._settings.set(self._user, self._key, list(counts.items())[-_MOST_KEPT:])


class FailedRuns:
    """The runs of upkeep that failed in a row, for the user of a process that cannot say so itself."""

    def __init__(self, settings: "SettingsRecord", user: str) -> None:
        self._settings, self._user = settings, user
        self._count, self._hint, self._is_told = settings.get(user, _FAILED_RUNS, [0, "", False])

    def add(self, error: MemorybotError) -> None:
        """Only the hint is kept: the message may be a server's, and quote what is later to be erased."""
        self._save(self._count + 1, error.hint, self._is_told)

    def clear(self) -> None:
        if self._count:
            self._save(0, "", False)

    def mark_told(self) -> None:
        self._save(self._count, self._hint, True)

    def take_warning(self) -> str:
        """The warning, if one is due and has not been given."""
        if self._is_told or self._count < _RUNS_BEFORE_A_WARNING:
            return ""
        self.mark_told()
        return f"Upkeep keeps failing, so facts and summaries are behind. Nothing is lost. {self._hint}"

    def _save(self, count: int, hint: str, is_told: bool) -> None:
        self._settings.set(self._user, _FAILED_RUNS, [count, hint, is_told])
