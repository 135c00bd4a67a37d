"""A phrase to find or to forget, matched as whole words in any letter case."""

import re
import unicodedata

from memorybot.errors import UsageError
from memorybot.storage.indexes.terms import required_terms
from memorybot.text import UNSPACED

# What would make a longer word of it. Scripts without spaces have no such thing, and _ joins two words.
_LETTER = f"[^\\W_{UNSPACED}]"


class Phrase:
    def __init__(self, words: str) -> None:
        folded = _fold(words).split()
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
        folded = _fold(text)
        return self._longest in folded and bool(self._pattern.search(folded))

    def count(self, text: str) -> int:
        return len(self._pattern.findall(_fold(text)))

    def around(self, text: str, width: int) -> str:
        """About `width` characters of a text, with the phrase among them."""
        line = " ".join(text.split())
        found = self._pattern.search(_fold(line))
        start = max(0, min((found.start() if found else 0) - width // 3, len(line) - width))
        return f"{'…' * bool(start)}{line[start : start + width]}{'…' * (len(line) > start + width)}"


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold()).replace("’", "'")
