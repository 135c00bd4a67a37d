"""Reads plain text, cited by lines."""

from collections.abc import Iterator

from memorybot.ingest.front_matter import read_front_matter
from memorybot.ingest.split import last_break
from memorybot.text import open_text
from memorybot.types import Section

_STRETCH = 10_000_000  # characters. One emoji makes Python hold all of a string in four bytes a character


def read(data: bytes) -> Iterator[Section]:
    file = open_text(data)
    text, line = file.read(_STRETCH), 1
    keywords = read_front_matter(text).keywords
    while more := file.read(_STRETCH):
        cut = last_break(text, len(text) // 2, len(text))
        yield Section(text[:cut], first_line=line, keywords=keywords)
        text, line = text[cut:] + more, line + text.count("\n", 0, cut)
    yield Section(text, first_line=line, keywords=keywords)
