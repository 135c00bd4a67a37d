"""Reads Rich Text, one section for each heading, with all tracked changes accepted."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from memorybot.ingest.readers.office.prose import margin_sections, sections
from memorybot.ingest.readers.office.rtf.characters import whole_characters
from memorybot.ingest.readers.office.rtf.content import MARGINS, Content
from memorybot.ingest.readers.office.rtf.groups import parse
from memorybot.types import Section


def read(data: bytes) -> Iterator[Section]:
    document = parse(data)
    content = Content(document)
    margins = (margin_sections(kind, map(content.blocks, document.find_all(*names))) for kind, names in MARGINS.items())
    for section in chain(sections(content.blocks(document)), *margins):
        headings = tuple(map(whole_characters, section.headings))
        yield replace(section, text=whole_characters(section.text), headings=headings)
