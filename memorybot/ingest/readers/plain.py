"""Reads plain text, cited by lines."""

from collections.abc import Iterator

from memorybot.ingest.front_matter import read_front_matter
from memorybot.text import decode
from memorybot.types import Section


def read(data: bytes) -> Iterator[Section]:
    text = decode(data)
    yield Section(text, first_line=1, keywords=read_front_matter(text).keywords)
