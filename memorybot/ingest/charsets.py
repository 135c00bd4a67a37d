"""Decodes text that says which charset it is in: in an HTTP header, a meta element or an XML declaration."""

import codecs
import re
from contextlib import suppress

from memorybot.text import decode

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^<>]+?encoding\s*=\s*["']([\w:.-]+)""")
_COMMENT_OR_META = re.compile(rb"""(?is)<!--.*?(?:-->|\Z)|<meta\s[^<>]*?charset\s*+=[\s"']*+([\w:.-]+)""")
_LONGEST_HEAD = 500_000  # bytes, since scripts and styles may stand before the declaration
# Browsers read these as the larger character sets, and pages rely on it.
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_WEB_SPELLINGS = {"windows-874": "cp874", "windows-31j": "cp932", "iso-8859-8-i": "iso-8859-8"}
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


def xml_charset(data: bytes) -> str | None:
    found = _XML_DECLARATION.match(data)
    return _label(found[1]) if found else None


def html_charset(data: bytes) -> str | None:
    labels = (found[1] for found in _COMMENT_OR_META.finditer(data, 0, _LONGEST_HEAD) if found[1])
    return xml_charset(data) or next(map(_label, labels), None)


def decode_declared(data: bytes, charset: str | None) -> str:
    """Decode bytes by their declared charset. A byte that is wrong for it spoils only itself.

    A byte order mark or valid UTF-8 overrules it, since an editor that saves a page leaves its declaration in place.
    """
    text = None if data.startswith(_BYTE_ORDER_MARKS) or not charset else _decoded(data, charset.lower())
    return decode(data) if text is None else re.sub("\r\n?", "\n", text)


def _label(spelled: bytes) -> str:
    """A declaration that could be read as ASCII is not in UTF-16, whatever it says."""
    return re.sub(r"(?i)^(utf-?(16|32).*|unicode)", "utf-8", spelled.decode())


def _decoded(data: bytes, label: str) -> str | None:
    if not data.isascii():
        with suppress(UnicodeError):
            return data.decode()
    with suppress(LookupError, ValueError):
        name = codecs.lookup(_WEB_SPELLINGS.get(label, label.removeprefix("x-"))).name
        return _damaged_utf8(data) if name == "utf-8" else data.decode(_SUPERSETS.get(name, name), "replace")
    return None


def _damaged_utf8(data: bytes) -> str | None:
    """Read stray bytes as Windows text that was pasted in. None if there are so many that it is no UTF-8 at all."""
    valid = data.decode(errors="ignore")
    strays, beyond_ascii = len(data) - len(valid.encode()), len(valid) - len(valid.encode("ascii", "ignore"))
    if strays > 2 * beyond_ascii + 3:
        return None
    return data.decode(errors="surrogateescape").translate(_STRAY_BYTES)
