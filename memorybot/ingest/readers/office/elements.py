"""Addresses the XML of office files by the prefixes that their standards use, such as "w:pPr/w:numPr"."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from lxml import etree

Element = Any  # lxml ships no types

_OPEN_XML = "http://schemas.openxmlformats.org"
_MICROSOFT = "http://schemas.microsoft.com/office"
_OASIS = "urn:oasis:names:tc:opendocument:xmlns"
NAMESPACES = {
    "a": f"{_OPEN_XML}/drawingml/2006/main",
    "c": f"{_OPEN_XML}/drawingml/2006/chart",
    "dgm": f"{_OPEN_XML}/drawingml/2006/diagram",
    "m": f"{_OPEN_XML}/officeDocument/2006/math",
    "mc": f"{_OPEN_XML}/markup-compatibility/2006",
    "p": f"{_OPEN_XML}/presentationml/2006/main",
    "r": f"{_OPEN_XML}/officeDocument/2006/relationships",
    "w": f"{_OPEN_XML}/wordprocessingml/2006/main",
    "wp": f"{_OPEN_XML}/drawingml/2006/wordprocessingDrawing",
    "a14": f"{_MICROSOFT}/drawing/2010/main",
    "w14": f"{_MICROSOFT}/word/2010/wordml",
    "o": "urn:schemas-microsoft-com:office:office",
    "v": "urn:schemas-microsoft-com:vml",
    "draw": f"{_OASIS}:drawing:1.0",
    "form": f"{_OASIS}:form:1.0",
    "fo": f"{_OASIS}:xsl-fo-compatible:1.0",
    "office": f"{_OASIS}:office:1.0",
    "presentation": f"{_OASIS}:presentation:1.0",
    "chart": f"{_OASIS}:chart:1.0",
    "style": f"{_OASIS}:style:1.0",
    "svg": f"{_OASIS}:svg-compatible:1.0",
    "table": f"{_OASIS}:table:1.0",
    "text": f"{_OASIS}:text:1.0",
    "field": "urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0",
    "loext": "urn:org:documentfoundation:names:experimental:office:xmlns:loext:1.0",
    "officeooo": "http://openoffice.org/2009/office",
    "dc": "http://purl.org/dc/elements/1.1/",
    "math": "http://www.w3.org/1998/Math/MathML",
    "xlink": "http://www.w3.org/1999/xlink",
    "xml": "http://www.w3.org/XML/1998/namespace",
}
_PREFIXES = {f"{{{namespace}": prefix for prefix, namespace in NAMESPACES.items()}


@lru_cache(maxsize=1024)
def qualified(path: str) -> str:
    """Spell a name or a path as lxml does, with each prefix's namespace in braces."""
    return re.sub(r"(\w+):", lambda prefix: f"{{{NAMESPACES[prefix[1]]}}}", path)


def name_of(element: Element) -> str:
    """Return an element's name with its usual prefix, whichever prefix the file has chosen."""
    return _prefixed(element.tag)


@lru_cache(maxsize=1024)
def _prefixed(tag: object) -> str:
    namespace, _, name = str(tag).rpartition("}")
    return f"{_PREFIXES.get(namespace, '')}:{name}"


def find(element: Element, path: str) -> Element:
    """Return the first element at a path, or None. `element` may be None too."""
    return None if element is None else element.find(qualified(path))


def find_all(element: Element, path: str) -> Iterator[Element]:
    return iter(()) if element is None else element.iterfind(qualified(path))


def attribute(element: Element, name: str, default: str = "") -> str:
    return default if element is None else str(element.get(qualified(name), default))


def text_of(element: Element) -> str:
    if element is None:
        return ""
    return "".join(element.itertext()) if len(element) else element.text or ""


def integer(text: str, default: int = 0) -> int:
    """Return the whole number that a value begins with, as 33 for "33.3%"."""
    digits = re.match(r"\s*([-+]?[0-9]{1,10})", text)
    return int(digits[1]) if digits else default


def parse(xml: bytes) -> Element:
    """Parse a part. Entities are never expanded, since one can name a file or swell without end."""
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, remove_comments=True))
