"""Reads Word documents, one section for each heading, with all tracked changes accepted.

python-docx opens the package. Its paragraphs leave out insertions, content controls, text boxes and notes, so the
text comes from a walk over the XML.
"""

from collections.abc import Iterator

import docx

from memorybot.ingest.readers.office.container import plain_package
from memorybot.ingest.readers.office.prose import margin_sections, sections
from memorybot.ingest.readers.office.word.content import Content, related
from memorybot.types import Section


def read(data: bytes) -> Iterator[Section]:
    main = docx.Document(plain_package(data)).part
    content = Content(main)
    yield from sections(content.blocks(main.element, main))
    for kind in ("header", "footer"):
        yield from margin_sections(kind, (content.blocks(root, part) for part, root in related(main, kind)))
