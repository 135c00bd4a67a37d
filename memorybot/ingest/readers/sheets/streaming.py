"""Parses XML that is too large to hold as a tree."""

from collections.abc import Iterator
from typing import IO

from lxml import etree

from memorybot.ingest.readers.office.elements import Element


def stream(file: IO[bytes], *tags: str) -> Iterator[Element]:
    """Yield each element with one of these tags once it is whole, and empty it afterwards. Entities never expand."""
    for _, element in etree.iterparse(file, tag=tags, resolve_entities=False, remove_comments=True, remove_pis=True):
        yield element
        element.clear()
        if (before := element.getprevious()) is not None and before.tag == element.tag:
            element.getparent().remove(before)
