"""Reads plain text and source code, cited by lines."""

from collections.abc import Iterator

from memorybot.text import decode
from memorybot.types import Section


def read(data: bytes) -> Iterator[Section]:
    yield Section(decode(data), first_line=1)
