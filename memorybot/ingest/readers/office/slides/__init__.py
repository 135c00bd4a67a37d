"""Reads PowerPoint decks, one section for each slide, with its speaker's notes and comments."""

from collections.abc import Iterator

import pptx

from memorybot.ingest.readers.office.package import plain_package
from memorybot.ingest.readers.office.prose import slide_section
from memorybot.ingest.readers.office.slides.shapes import Shapes
from memorybot.types import Section


def read(data: bytes) -> Iterator[Section]:
    deck = pptx.Presentation(plain_package(data))
    shapes = Shapes(deck.part)
    for number, slide in enumerate(deck.slides, 1):
        title, body = shapes.slide(slide.part)
        yield from slide_section(number, title, body, slide.element.get("show") in ("0", "false"))
