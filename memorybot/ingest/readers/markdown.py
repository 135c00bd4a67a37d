"""Reads Markdown, one section for each heading, cited by heading and lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from memorybot.dates.days import day_keywords, days_in
from memorybot.ingest.blobs import without_base64
from memorybot.ingest.front_matter import read_front_matter
from memorybot.ingest.outline import Outline
from memorybot.text import decode
from memorybot.types import Section

_TABLE_START = re.compile(r" {0,3}<table[\s>]", re.IGNORECASE)
_TABLE_TAG = re.compile(r"<(/?)table\b", re.IGNORECASE)


def read(data: bytes) -> Iterator[Section]:
    return sections(decode(data), Outline())


def sections(text: str, outline: Outline) -> Iterator[Section]:
    """Yield the sections of a text that stands under the outline's headings, and enter its own there."""
    text = without_base64(text)
    lines, front_matter = text.split("\n"), read_front_matter(text)
    body = "\n" * front_matter.lines + "\n".join(lines[front_matter.lines :])  # else its last field is a heading
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(body)
    tables = dict(_html_tables(lines, tokens))

    def between(start: int, stop: int) -> Iterator[Section]:
        days = next(filter(None, map(days_in, reversed(outline.path))), [])
        keywords = f"{day_keywords(days)} {front_matter.keywords}".strip()
        for first in filter(tables.__contains__, range(start, stop)):
            yield Section("\n".join(lines[start:first]), outline.path, first_line=start + 1, keywords=keywords)
            start = tables[first]
            place = f"line {start}" if start == first + 1 else f"lines {first + 1}-{start}"
            yield Section(_as_text("\n".join(lines[first:start])), outline.path, place, keywords=keywords)
        yield Section("\n".join(lines[start:stop]), outline.path, first_line=start + 1, keywords=keywords)

    # A note's date and tags stay with its first text, as does a heading with nothing under it but a subheading.
    start, body_start, above_level = 0, front_matter.lines if front_matter.keywords else 0, 0
    in_tables = {line for first, after in tables.items() for line in range(first, after)}
    for first, after, level, heading in _headings(tokens):
        if first in in_tables:
            continue
        if level <= above_level or any(line.strip() for line in lines[body_start:first]):
            yield from between(start, first)
            start = first
        outline.enter(level, heading)
        body_start, above_level = after, level
    yield from between(start, len(lines))


def _headings(tokens: Sequence[Token]) -> Iterator[tuple[int, int, int, str]]:
    """Yield each heading's first line, the line after it, its level and its text."""
    for token, content in pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            yield token.map[0], token.map[1], int(token.tag[1]), content.content


def _html_tables(lines: Sequence[str], tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """Yield the first line of each table that is written in HTML, outside code, and the line after its last."""
    code = {line for token in tokens if token.type == "fence" and token.map for line in range(*token.map)}
    first = depth = 0
    for number, line in enumerate(lines):
        if number in code:
            depth = 0  # a table that only lays code out is better left as it is
        elif depth or _TABLE_START.match(line):
            first = first if depth else number
            depth = max(depth + sum(-1 if is_end else 1 for is_end in _TABLE_TAG.findall(line)), 0)
            if not depth:
                yield first, number + 1


def _as_text(html: str) -> str:
    from memorybot.ingest import markup

    return "\n\n".join(block.text for block in markup.blocks(markup.parse_text(html)))
