"""Reads what is piped in: text, or for `ask` a document."""

import os
import sys
from pathlib import Path

from memorybot.config import Settings
from memorybot.errors import UsageError
from memorybot.text import decode, file_size

_MOST_LINES_BYTES = 100_000


def read_stdin(settings: Settings, *, has_question: bool) -> tuple[str, list[Path | bytes]]:
    """The text, or else the one file. Without a question beside it, an email is the question, as any text is."""
    if sys.stdin is None or sys.stdin.isatty() or not (data := _read(settings.longest_message + 1)):
        return "", []
    from memorybot.ingest import signatures

    if not (
        signatures.has_signature(data[: signatures.HEAD_BYTES]) or (has_question and signatures.identify_mail(data))
    ):
        settings.check_length(len(data))
        return decode(data).strip("\n"), []
    data += _read(round(settings.limits.max_file_mb * 1e6) + 1 - len(data))
    # After `< lease.pdf`, Linux knows the path. It is then cited by its name, and read again by `ask -c`.
    path = Path(os.path.realpath("/dev/stdin"))
    is_that_file = path.suffix and path.is_file() and path.suffix.lower() == signatures.suffix_of(data)
    return "", [path if is_that_file else data]


def read_lines(*, is_asked_for: bool) -> list[str]:
    """The lines of stdin that are not blank. A terminal is read only if that was asked for."""
    if sys.stdin is None or (sys.stdin.isatty() and not is_asked_for):
        return []
    if len(data := sys.stdin.buffer.read(_MOST_LINES_BYTES + 1)) > _MOST_LINES_BYTES:
        raise UsageError(f"More than {file_size(_MOST_LINES_BYTES)} were piped in.", "Add a long text as a document.")
    return [line for line in decode(data).split("\n") if line.strip()] if data else []


def _read(most: int) -> bytes:
    """Up to so many bytes. One `read` would reserve them all, however few come."""
    chunks = []
    while most > 0 and (chunk := sys.stdin.buffer.read(min(most, 1_000_000))):
        chunks.append(chunk)
        most -= len(chunk)
    return b"".join(chunks)
