"""A phrase to find or to forget, matched as whole words in any letter case."""

import re
import secrets
import unicodedata
from hashlib import sha256
from typing import NamedTuple

import tantivy

from memorybot.errors import UsageError
from memorybot.storage.indexes.terms import required_terms
from memorybot.text import UNSPACED, storable

# What would make a longer word of it. Scripts without spaces have no such thing, and _ joins two words.
_LETTER = f"[^\\W_{UNSPACED}]"
_TOKEN = rf"{_LETTER}+|[^\s*_`~]"
# Combining accents, and the optional vowel points of Hebrew and Arabic. Other scripts' marks make another letter.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u064b-\u065f]+")
# For letters such as ø and ł, which Unicode does not take apart. The keyword index folds them the same way.
_to_ascii = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.ascii_fold()).build().analyze


class Phrase:
    """Words in their order, in any letter case and, with `any_accents`, however they are accented."""

    def __init__(self, words: str, *, any_accents: bool = False) -> None:
        self._fold = _fold_accents if any_accents else _fold
        folded = self._fold(words).split()
        if not any(character.isalnum() for character in words):
            raise UsageError("There is no word in that.", "Give one word or more.")
        # The look back comes after the first word, since `re` finds a pattern far faster if it starts with a literal.
        first = re.escape(folded[0])
        before = f"(?<!{_LETTER}{first})" if re.match(_LETTER, folded[0][0]) else ""
        after = f"(?!{_LETTER})" if re.match(_LETTER, folded[-1][-1]) else ""
        self.words = words
        self.terms = required_terms(words)
        self._longest = max(folded, key=len)
        # Markdown between two words is not seen on the screen, so it does not part them.
        rest = "".join(rf"[\s*_`~]+{re.escape(word)}" for word in folded[1:])
        self._pattern = re.compile(first + before + rest + after)

    def is_in(self, text: str) -> bool:
        folded = self._fold(text)
        return self._longest in folded and bool(self._pattern.search(folded))

    def count(self, text: str) -> int:
        return len(self._pattern.findall(self._fold(text)))

    def around(self, text: str, width: int) -> str:
        """About `width` characters of a text, with the phrase among them."""
        line = " ".join(text.split())
        found = self._pattern.search(self._fold(line))
        start = max(0, min((found.start() if found else 0) - width // 3, len(line) - width))
        return f"{'…' * bool(start)}{line[start : start + width]}{'…' * (len(line) > start + width)}"


class Fingerprint(NamedTuple):
    """A salted hash of a phrase, which finds it in a text whatever its case and accents, without holding its words."""

    salt: str
    tokens: int
    digest: str

    @classmethod
    def of(cls, phrase: Phrase) -> "Fingerprint":
        salt, tokens = secrets.token_hex(8), _tokens(phrase.words)
        return cls(salt, len(tokens), _digest(salt, tokens))

    def is_in(self, text: str) -> bool:
        tokens = _tokens(text)
        return any(_digest(self.salt, tokens[at : at + self.tokens]) == self.digest for at in range(len(tokens)))


def _tokens(text: str) -> list[str]:
    return re.findall(_TOKEN, _fold_accents(text))


def _digest(salt: str, tokens: list[str]) -> str:
    return sha256(" ".join([salt, *tokens]).encode()).hexdigest()


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold()).replace("’", "'")


def _fold_accents(text: str) -> str:
    if text.isascii():
        return text.lower()
    return _fold("".join(_to_ascii(_ACCENTS.sub("", unicodedata.normalize("NFD", storable(text).casefold())))))
