"""Reads Word documents, one section for each heading, with all tracked changes accepted.

python-docx opens the package. Its paragraphs leave out insertions, content controls, text boxes and notes, so the
text comes from a walk over the XML.
"""

from collections.abc import Iterator

import docx

from memorybot.errors import SourceError
from memorybot.ingest.readers.office.elements import find
from memorybot.ingest.readers.office.package import plain_package
from memorybot.ingest.readers.office.prose import UNREAD_OBJECT, margin_sections, sections
from memorybot.ingest.readers.office.word.content import Content, related
from memorybot.types import Section


def read(data: bytes) -> Iterator[Section]:
    main = docx.Document(plain_package(data)).part
    content = Content(main)
    body = list(content.blocks(main.element, main))
    if find(main.element, "w:body/w:altChunk") is not None and all(block.text == UNREAD_OBJECT for block in body):
        raise SourceError("It only wraps a file that Word has yet to convert.", "Open it in Word, and save it again.")
    yield from sections(body)
    for kind in ("header", "footer"):
        yield from margin_sections(kind, (content.blocks(root, part) for part, root in related(main, kind)))
