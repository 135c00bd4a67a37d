"""Made-up text with the word frequencies of real text, the same for the same seed."""

import random
from itertools import accumulate, product

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
_COMMON = "the of and to in is that for it with as was on be at by this have from or one had not but all were".split()
_WORDS = [*_COMMON, *map("".join, product(_SYLLABLES, repeat=2)), *map("".join, product(_SYLLABLES[::2], repeat=3))]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


class Prose:
    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)

    def sentence(self, words: int = 12) -> str:
        return " ".join(self._random.choices(_WORDS, cum_weights=_ZIPF, k=words)).capitalize() + "."

    def paragraph(self, sentences: int = 12) -> str:
        return " ".join(self.sentence() for _ in range(sentences))
