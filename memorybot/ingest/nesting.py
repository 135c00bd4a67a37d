"""What an archive or a message shares with all that is nested in it: the limits, and the words of its mail."""

from dataclasses import dataclass, field, replace

from memorybot.config import DEFAULT_LIMITS, Limits
from memorybot.errors import SourceError
from memorybot.ingest.budget import Budget
from memorybot.ingest.limits import check_unpacked
from memorybot.ingest.quotes import Quotes


@dataclass
class _Unpacked:
    files: int = 0
    size: int = 0


@dataclass(frozen=True)
class Nesting:
    """A place within one file on disk."""

    limits: Limits
    quotes: Quotes = field(default_factory=Quotes)
    depth: int = 0  # the archives and messages around this place
    _unpacked: _Unpacked = field(default_factory=_Unpacked)
    budget: Budget = field(default_factory=lambda: Budget(DEFAULT_LIMITS))  # of the innermost file around this place

    def opening(self, size: int, limits: Limits) -> "Nesting":
        """The place inside a file of this size, whose members share the memory that `limits` allow it."""
        budget = Budget(limits, size, is_reduced=self.budget.is_reduced or limits != self.limits)
        return replace(self.inside(), limits=limits, budget=budget)

    def inside(self) -> "Nesting":
        """The place of the members or attachments of a file that is here."""
        if self.depth >= (most := self.limits.max_archive_depth):
            raise SourceError(
                f"It is nested deeper than the limit of {most:,} levels of archives and messages.",
                "Unpack the outer ones, or raise MAX_ARCHIVE_DEPTH.",
            )
        return replace(self, depth=self.depth + 1)

    def check(self, files: int = 0, size: int = 0) -> None:
        """Raise SourceError unless so many more files and bytes are within the limits."""
        if self._unpacked.files + files > (most := self.limits.max_archive_files):
            raise SourceError(
                f"It is over the limit of {most:,} files for an archive or a message, with all that is nested in it.",
                "Split it into parts, or raise MAX_ARCHIVE_FILES.",
            )
        check_unpacked(self._unpacked.size + size, self.limits)

    def take(self, files: int = 0, size: int = 0) -> None:
        """Count files and bytes that are about to be unpacked."""
        self.check(files, size)
        self._unpacked.files += files
        self._unpacked.size += size
