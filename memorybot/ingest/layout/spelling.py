"""Mends what typesetting did to words: ligatures, and hyphens at the ends of lines."""

import re
import unicodedata
from collections.abc import Iterable

UNKNOWN = "\ufffd"  # stands for a glyph whose letters the file does not give

CELL_BREAK = "\u200b"  # follows a hyphen at the end of a line in a table's cell, which can hold no line break

# Latin ligatures, the shapes that Hebrew and Arabic letters take in print, and the styled letters of formulas.
_PRINTED_FORMS = {
    code: unicodedata.normalize("NFKC", chr(code))
    for code in [*range(0xFB00, 0xFDFE), *range(0xFE70, 0xFEFD), *range(0x1D400, 0x1D800), 0x210E]
}
_LIGATURES = ("fi", "fl", "ff", "ffi", "ffl", "ft", "ti", "tt", "st", "ct", "Th")
_WITH_UNKNOWN = re.compile(f"[\\w{UNKNOWN}]++")
_SOFT_HYPHEN = re.compile("\xad(?: *\n *|\u200b)?")
_BROKEN_WORD = re.compile(r"\b(?P<left>\w++)(?P<hyphen>[-\u2010])(?: *\n *|\u200b)(?=(?P<right>\w+)(?P<more>-\w)?)")
_WORD = re.compile(r"\w+")
_COMPOUND = re.compile(r"\b(?=(\w++)[-\u2010](\w+))")
_CONJUNCTIONS = {"and", "or", "und", "oder"}


def plain_letters(text: str) -> str:
    return _SOFT_HYPHEN.sub("", text).translate(_PRINTED_FORMS)


def mend(text: str, spellings: set[str]) -> str:
    """Join broken words, and fill in unknown ligatures, as the rest of the document spells them."""
    text = _BROKEN_WORD.sub(lambda broken: _dehyphenate(broken, spellings), plain_letters(text)).replace(CELL_BREAK, "")
    return _WITH_UNKNOWN.sub(lambda word: _fill_in(word[0], spellings), text) if UNKNOWN in text else text


def has_lost_letters(text: str) -> bool:
    """Whether a word or a number has an unknown glyph in it. One that stands alone is some symbol."""
    words = _WITH_UNKNOWN.findall(text) if UNKNOWN in text else []
    return any(UNKNOWN in word and len(word.replace(UNKNOWN, "")) > 1 for word in words)


def _fill_in(word: str, spellings: set[str]) -> str:
    if UNKNOWN not in word or not word.strip(UNKNOWN):
        return word
    known = [filled for letters in _LIGATURES if (filled := word.replace(UNKNOWN, letters)).lower() in spellings]
    return known[0] if len(known) == 1 else word


def spellings_of(pages: Iterable[str]) -> set[str]:
    """Collect the document's words and hyphenated pairs of words, in lower case."""
    spellings: set[str] = set()
    for text in map(str.lower, map(plain_letters, pages)):
        spellings.update(_WORD.findall(text), map("-".join, _COMPOUND.findall(text)))
    return spellings


def _dehyphenate(broken: re.Match[str], spellings: set[str]) -> str:
    """Return the first half of a word that a line end broke, with its hyphen only if the word itself has one."""
    left, right = broken["left"], broken["right"]
    hyphenated = left + broken["hyphen"]
    is_code = not (left[-1].isalpha() and right[0].isalpha())
    is_name = right[0].isupper() and not (left + right).isupper()
    if is_code or is_name or f"{left}-{right}".lower() in spellings:
        return hyphenated
    if (left + right).lower() in spellings:
        return left
    if right in _CONJUNCTIONS:  # pre- and post-war
        return hyphenated + " "
    # Typesetters leave no single letter behind (x-ray), and break a compound at its own hyphens (state-of-the-art).
    is_compound = len(left) == 1 or broken["more"] or broken.string.endswith("-", 0, broken.start())
    return hyphenated if is_compound else left
