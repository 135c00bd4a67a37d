"""Reads Markdown, one section for each heading, cited by heading and lines."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from memorybot.ingest.outline import Outline
from memorybot.text import decode
from memorybot.types import Section

# YAML front matter. Markdown would read its last field and the closing dashes as a heading.
_FRONT_MATTER = re.compile(r"\A---\n(?:.+\n){1,200}?---\n")


def read(data: bytes) -> Iterator[Section]:
    text = decode(data)
    lines = text.split("\n")
    outline = Outline()
    start = body_start = 0
    above_level = 0
    for first, after, level, heading in _headings(text):
        # A heading with nothing under it but a subheading stays with that one's text.
        if level <= above_level or any(line.strip() for line in lines[body_start:first]):
            yield Section("\n".join(lines[start:first]), outline.path, first_line=start + 1)
            start = first
        outline.enter(level, heading)
        body_start, above_level = after, level
    yield Section("\n".join(lines[start:]), outline.path, first_line=start + 1)


def _headings(text: str) -> Iterator[tuple[int, int, int, str]]:
    """Yield each heading's first line, the line after it, its level and its text."""
    blanked = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(blanked)
    for token, content in pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            yield token.map[0], token.map[1], int(token.tag[1]), content.content
