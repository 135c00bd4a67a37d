"""Opens the formulas and charts that are embedded in an OpenDocument package."""

import posixpath

from memorybot.ingest.readers.office.elements import Element, attribute, find
from memorybot.ingest.readers.office.package import Package


class Objects:
    """Opens each embedded object once, however often it is shown."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._seen: set[str] = set()

    def open(self, reference: Element) -> Element:
        """Return the root of what a `draw:object` shows, or None."""
        if len(reference):
            return find(reference, "math:math")
        name = posixpath.normpath(f"{attribute(reference, 'xlink:href').lstrip('#')}/content.xml")
        is_new = name not in self._seen
        self._seen.add(name)
        return self._package.root(name) if is_new else None
