"""The tokeniser of the keyword indexes. Passages and queries take the same steps, and nothing is search syntax."""

import re
import unicodedata
from collections.abc import Iterable

import tantivy

from memorybot.text import UNSPACED

VERSION = 2  # raise it with any change here, and keyword indexes are rebuilt

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PART = r"(?:[^\W_]|[\u0900-\u0963\u0970-\u0dff])+"  # the vowel signs of Indian scripts are no letters to `re`
_WORD = re.compile(f"{_PART}(?:[-_.@+/]+{_PART})*")
_JOINERS = re.compile("[-_.@+/]+")
_ENDINGS = ("s", "d", "m", "t", "ll", "re", "ve")
_ENDING = re.compile(rf"(?<=\w)['’](?:{'|'.join(_ENDINGS)})\b")
# Signs such as ™ and № decompose into letters, which would join the word beside them.
_SIGN = re.compile(r"(?=[\u20a0-\u33ff\ufdfc\U0001f100-\U0001f2ff])(?![\u3099\u309a])\W")

_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could did
    didn do does doesn doing don each for from had has have having he her here hers him his how i if in into is isn it
    its just me more most my no nor not of off on once only or other our ours out over own same she should so some
    such than that the their theirs them then there these they this those through to too up us very was we were what
    when where which while who whom whose why will with would you your yours""".split()
)

_stem = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    .filter(tantivy.Filter.remove_long(200))
    .filter(tantivy.Filter.ascii_fold())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
    .analyze
)


def terms(text: str, *, only_parts: bool = False) -> list[str]:
    """A text's keywords: stemmed, without case or accents. A code such as K-4417 counts whole and in parts."""
    folded = without_accents(text).casefold()
    words = []
    for word in _WORD.findall(_ENDING.sub("", _UNSPACED_RUN.sub(" ", folded))):
        if word.isalnum() or len(parts := _JOINERS.split(word)) == 1:
            words.append(word)
        else:
            words += parts if only_parts else ["".join(parts), *parts]
    found = _stem(" ".join(word for word in words if word not in _STOP_WORDS))
    for run in _UNSPACED_RUN.findall(folded):
        found += [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
    return found


def required_terms(phrase: str) -> set[str]:
    """Terms that every text with this phrase has. There, a compound may be longer, and "ll" the end of "we'll"."""
    return set(terms(phrase, only_parts=True)).difference(_ENDINGS)


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", _SIGN.sub(r" \g<0> ", text))))


def stems(words: Iterable[str]) -> list[str]:
    """One stem for each word, which has to be in lower case, and neither empty nor with a space in it."""
    return _stem(" ".join(word[:40] for word in words))  # the analyser would drop a very long one
