"""Small text helpers that every layer shares."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.errors import SourceError
from memorybot.redaction import without_own_keys

if TYPE_CHECKING:
    from memorybot.types import Passage

# Scripts that do not put spaces between words, or glue endings to them: Thai, Lao, kana, Han, Hangul.
# A pattern with these takes milliseconds to compile, so one that few runs need is left as text for `re` to cache.
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_TABLE_LINE = re.compile(r"^\|.*\|$", re.MULTILINE)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def decode(data: bytes) -> str:
    """Turn a file's bytes into text, whatever its encoding and line ends."""
    return open_text(data).read()


def open_text(data: bytes) -> io.TextIOWrapper:
    """The text that `decode` gives, to be read in parts."""
    return io.TextIOWrapper(io.BytesIO(data), detect_encoding(data), errors="replace")


def detect_encoding(data: bytes) -> str:
    import chardet

    # This era has Unicode and the Windows code pages. The DOS, Mac and ISO ones would win on many short texts.
    era = chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    # chardet also gives up on a short text with a few control characters, such as a coloured log.
    if encoding is None and b"\0" in data:
        raise SourceError("It is binary data, not text.", "Convert it to text or PDF.")
    return encoding or "utf-8"


def storable(text: str) -> str:
    """Drop NULs and lone surrogates, which databases and UTF-8 refuse."""
    return _UNSTORABLE.sub("", text)


def printable(text: str) -> str:
    """Drop control characters, so that no text can steer the terminal, and hide the user's keys."""
    return without_own_keys(_CONTROL.sub("", text))


def one_line(text: str, width: int = 0) -> str:
    line = " ".join((without_own_keys(text) if width else text).split())  # half of a key would go unrecognised
    return line[: width - 1] + "…" if 0 < width < len(line) else line


def quoted(text: str) -> str:
    """Text with a bar before each line, which sets a source's words apart from ours."""
    return "\n".join(f"│ {line}".rstrip() for line in text.split("\n"))


def without_table_marks(text: str) -> str:
    """Drop a pipe table's bars and dashes. To an embedder they make all tables alike, and unlike any question."""
    return _TABLE_LINE.sub(lambda line: line[0].replace("|", "") if line[0].strip("|-: ") else "", text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def some_of(names: Sequence[str], most: int = 3) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def file_size(size: float) -> str:
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def short_name(source: str) -> str:
    """A file's name without its folder. An address stays whole."""
    return source if "://" in source else Path(source).name


def cite(passage: "Passage") -> str:
    """Where a passage is from, on one line."""
    if passage.kind == "memory":
        return one_line(f"conversation, {passage.location}")
    if passage.location.startswith(passage.source):  # a link to a moment of a video
        return one_line(passage.location)
    return one_line(", ".join(filter(None, [passage.name or short_name(passage.source), passage.location])))
