"""Shares MAX_READING_MB between what has been read of an archive or of mail, and the file in it that is read next."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from memorybot.config import DEFAULT_LIMITS, Limits
from memorybot.errors import SourceError
from memorybot.types import Section

_PASSAGE_FACTOR = 1.3  # the memory of passages to that of their text: they overlap, and each has a place and keywords
_SECTION_BYTES = 600
_STEP = 2  # percent. A small archive leaves the limits as they are, and the others get round numbers
_LEAST_LEFT = 50  # percent, for the fixed limits of a picture and a PDF
_LARGEST_SHARE = DEFAULT_LIMITS.max_file_mb / DEFAULT_LIMITS.max_reading_mb
_HINT = "Add it on its own, or raise MAX_READING_MB, the memory that reading may take."


def memory_of(section: Section) -> float:
    """About how many bytes a section takes until its source is stored. A row is also kept for queries."""
    return _SECTION_BYTES + sys.getsizeof(section.text) * (_PASSAGE_FACTOR + bool(section.row))


class Budget:
    """The memory that one container may take, and an estimate of what it holds."""

    def __init__(self, limits: Limits, file_size: int = 0, *, is_reduced: bool = False) -> None:
        self.is_reduced = is_reduced  # by a container around this one
        self._limits = limits
        self._bytes = limits.max_reading_mb * 1e6
        self._held = min(file_size, _LARGEST_SHARE * self._bytes)  # beyond that, MAX_FILE_MB was raised to let it in

    def hold(self, size: float) -> None:
        self._held += size

    @contextmanager
    def rest(self) -> Iterator[Limits]:
        """The limits for the next file. A refusal under them says why they are lower than usual."""
        left = 100 - int(100 * self._held / self._bytes) // _STEP * _STEP
        if left < _LEAST_LEFT:
            raise SourceError("What was read before it takes over half of the memory for reading.", _HINT)
        try:
            yield replace(self._limits, max_reading_mb=self._limits.max_reading_mb * left / 100)
        except SourceError as error:
            if (left == 100 and not self.is_reduced) or "MAX_READING_MB" not in error.hint:
                raise
            raise SourceError(f"{error.message} That is what is left beside what was read before it.", _HINT) from error
