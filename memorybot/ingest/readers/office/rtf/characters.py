"""Decodes the text of a Rich Text file, whose code page depends on the font."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass

from memorybot.errors import SourceError
from memorybot.ingest.readers.office.rtf.groups import Control, Group

_CHARSETS = {
    0: 1252,
    2: 1252,
    77: 10000,
    128: 932,
    129: 949,
    130: 1361,
    134: 936,
    136: 950,
    161: 1253,
    162: 1254,
    163: 1258,
    177: 1255,
    178: 1256,
    186: 1257,
    204: 1251,
    222: 874,
    238: 1250,
    254: 437,
    255: 850,
}
_DOCUMENT_CHARSETS = {"mac": 10000, "pc": 437, "pca": 850}
_CODECS = {0: "cp1252", 42: "cp1252", 10000: "mac_roman", 10007: "mac_cyrillic", 10029: "mac_latin2"}
_CHARACTERS = {
    "tab": "\t",
    "line": "\n",
    "emdash": "—",
    "endash": "–",
    "bullet": "•",
    "~": "\xa0",
    "_": "-",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "zwj": "\u200d",
    "zwnj": "\u200c",
    **dict.fromkeys(["emspace", "enspace", "qmspace"], " "),
    **dict.fromkeys(["page", "column"], "\n"),
}


@dataclass
class Encoding:
    """How text is written at a point of the file. A group inherits it."""

    font: int | None = None
    fallback: int = 1  # how many characters follow one of Unicode, for readers that do not know it


class Fonts:
    def __init__(self, document: Group) -> None:
        settings = document.settings()
        implied = next((page for word, page in _DOCUMENT_CHARSETS.items() if word in settings), 1252)
        self._page = settings.get("ansicpg", implied)
        self._default = settings.get("deff", 0)
        self._names: dict[int, str] = {}
        self._pages: dict[int, int] = {}
        table = document.find("fonttbl")
        number = 0
        for item in (item for entry in table for item in (entry if isinstance(entry, Group) else [entry])):
            match item:
                case Control("f", int(number)):
                    self._names[number] = ""
                case Control("fcharset", int(charset)) if charset in _CHARSETS and charset:
                    self._pages[number] = _CHARSETS[charset]
                case Control("cpg", int(page)):
                    self._pages.setdefault(number, page)
                case bytes():
                    self._names[number] = self._names.get(number, "")[:80] + item.decode("latin-1")

    def name(self, encoding: Encoding) -> str:
        return self._names.get(self._font(encoding), "").strip(" ;")

    def decoded(self, group: Group, encoding: Encoding) -> Iterator[Group | Control | str]:
        """Yield a group's items with its text decoded, and keep `encoding` up to date."""
        pending = bytearray()  # one character's bytes may be written partly as letters, partly as codes
        to_skip = 0
        for item in group:
            if isinstance(item, bytes):
                pending += item[to_skip:]
                to_skip = max(to_skip - len(item), 0)
                continue
            if pending:
                yield self._decode(pending, encoding)
                pending.clear()
            is_fallback, to_skip = to_skip > 0, 0
            match item:
                case Control("u", int(code)):
                    to_skip = encoding.fallback
                    yield chr(code if 0 <= code <= 0x10FFFF else code % 0x10000)
                case Control("uc", int(fallback)):
                    encoding.fallback = max(fallback, 0)
                case Control("f", font):
                    encoding.font = font
                case Control(name) if name in _CHARACTERS:
                    yield "" if is_fallback else _CHARACTERS[name]
                case _:
                    encoding.font = None if item == Control("plain") else encoding.font
                    yield item
        if pending:
            yield self._decode(pending, encoding)

    def text(self, group: Group, encoding: Encoding | None = None) -> str:
        """Return all the text in a group, without its formatting."""
        inner = Encoding(encoding.font, encoding.fallback) if encoding else Encoding()
        return "".join(
            item if isinstance(item, str) else "" if item.is_optional else self.text(item, inner)
            for item in self.decoded(group, inner)
            if not isinstance(item, Control)
        )

    def _font(self, encoding: Encoding) -> int:
        return self._default if encoding.font is None else encoding.font

    def _decode(self, data: bytearray, encoding: Encoding) -> str:
        page = self._pages.get(self._font(encoding), self._page)
        try:
            return codecs.decode(data, "ascii" if data.isascii() else _CODECS.get(page, f"cp{page}"), "replace")
        except LookupError:
            raise SourceError(f"Its text is in the unknown code page {page}.", "Save it as .docx.") from None


def whole_characters(text: str) -> str:
    """Join the two halves in which Rich Text writes an emoji, or any other character past U+FFFF."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
