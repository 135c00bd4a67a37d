"""Reads HTML, one section for each heading."""

from collections.abc import Iterable, Iterator

from memorybot.ingest import markup
from memorybot.ingest.outline import Outline
from memorybot.types import Section


def read(data: bytes) -> Iterator[Section]:
    yield from sections(markup.blocks(markup.parse(data)))


def sections(blocks: Iterable[markup.Block]) -> Iterator[Section]:
    """Group blocks into sections, each with the path of headings above it."""
    outline = Outline()
    texts: list[str] = []
    above_level = 0  # of the block before, if that is a heading
    for block in blocks:
        if block.level:
            # A heading with nothing under it but a subheading stays with that one's text.
            if texts and not 0 < above_level < block.level:
                yield Section("\n\n".join(texts), outline.path)
                texts = []
            outline.enter(block.level, block.text)
        texts.append(block.text)
        above_level = block.level
    if texts:
        yield Section("\n\n".join(texts), outline.path)
