"""Opens the parts of an OpenDocument package, and the formulas and charts that are embedded in it."""

import posixpath
from zipfile import ZipFile

from memorybot.ingest.readers.office.container import parse
from memorybot.ingest.readers.office.elements import Element, attribute, find


def part(archive: ZipFile, name: str) -> Element:
    """Return a part's XML, or None if the package does not have it."""
    try:
        xml = archive.read(name)
    except KeyError:
        return None
    return parse(xml) if xml.strip() else None


class Objects:
    """Opens each embedded object once, however often it is shown."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._seen: set[str] = set()

    def open(self, reference: Element) -> Element:
        """Return the root of what a `draw:object` shows, or None."""
        if len(reference):
            return find(reference, "math:math")
        name = posixpath.normpath(f"{attribute(reference, 'xlink:href').lstrip('#')}/content.xml")
        is_new = name not in self._seen
        self._seen.add(name)
        return part(self._archive, name) if is_new else None
