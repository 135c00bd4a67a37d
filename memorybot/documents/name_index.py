"""Finds the sources whose names have words of a question, however the two are split or run together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from operator import add
from typing import NamedTuple

from memorybot.documents.catalog import SourceName
from memorybot.storage.indexes.terms import stems, terms, without_accents
from memorybot.text import UNSPACED

_INDIC = "\u0900-\u0963\u0970-\u0dff"  # whose vowel signs are no letters to `re`
# Letters part from digits, and from a capital that follows a small one. Without spaces, a character is a word.
_WORD = re.compile(rf"\d+|[A-Z]*+[a-z]++(?=[A-Z])|[{_INDIC}]+|[^\W\d_{UNSPACED}]+|[{UNSPACED}]")
_WITH_CAPITAL = re.compile(r"\b[A-Z][A-Za-z]{2,19}\b")
_SCHEME_OR_EXTENSION = re.compile(r"^\w+://(?:www\.)?|\.[A-Za-z]\w{0,7}$")
_MOST_JOINED = 4  # words of a question that may be one word of a name
_QUESTION_CHARACTERS = 1_000  # at each end of a pasted text


class NameMatch(NamedTuple):
    sources: frozenset[int]
    terms: frozenset[str]  # the question's words that their names have, as keywords
    is_guess: bool = False  # one of those only abbreviates a word of the names


class NameIndex:
    """The words of a catalog's names. It is worked out from them and never stored, as they are."""

    def __init__(self, sources: Iterable[SourceName]) -> None:
        self._by_spelling: dict[str, list[int]] = defaultdict(list)  # each word, and each pair run together
        single: set[str] = set()
        for source in sources:
            name = without_accents(_SCHEME_OR_EXTENSION.sub("", source.name))
            single.update(words := list(map(str.casefold, _WORD.findall(name))))
            for spelling in (*words, *map(add, words, words[1:])):
                self._by_spelling[spelling].append(source.id)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for stem, word in zip(stems(single), single, strict=True):
            self._by_stem[stem].append(word)
        self._sets: dict[tuple[str, ...], frozenset[int]] = {}

    def matches(self, question: str, *, may_guess: bool = False) -> list[NameMatch]:
        """Groups of sources with the words that name them, those with most words first.

        With `may_guess`, abbreviations count too, and there are no groups unless the question has one.
        """
        if len(question) > 2 * _QUESTION_CHARACTERS:
            question = f"{question[:_QUESTION_CHARACTERS]} {question[-_QUESTION_CHARACTERS:]}"
        question = without_accents(question)
        guesses = list(self._abbreviated(question)) if may_guess else []
        if may_guess and not guesses:
            return []
        found = [match for match in dict.fromkeys([*self._written_out(question), *guesses]) if match.terms]
        return sorted(_narrowed(found), key=lambda match: (-len(match.terms), len(match.sources)))

    def _written_out(self, question: str) -> Iterator[NameMatch]:
        words = list(_WORD.finditer(question))
        spellings = {}
        for at, first in enumerate(words):
            joined = ""
            for last in words[at : at + _MOST_JOINED]:
                joined += last[0].casefold()
                spellings[joined] = question[first.start() : last.end()]
        for stem, (joined, written) in zip(stems(spellings), spellings.items(), strict=True):
            fitting = self._by_stem.get(stem) or [joined] * (joined in self._by_spelling)
            if fitting and len(written) > 1:
                yield NameMatch(self._sources(*fitting), frozenset(terms(written)))

    def _abbreviated(self, question: str) -> Iterator[NameMatch]:
        """A word with a capital may be the start of one name's word, and one with several some of its letters."""
        for word in dict.fromkeys(_WITH_CAPITAL.findall(question)):
            letters = word.lower()
            pattern = letters if word.istitle() else letters[0] + "".join(f"[^{one}\n]*+{one}" for one in letters[1:])
            fitting = re.findall(f"\n(?={pattern})([a-z]+)", self._words_by_initial.get(letters[0], ""))
            shortest = min(fitting, key=len, default="")
            if len(shortest) > len(word) and all(other.startswith(shortest) for other in fitting):
                yield NameMatch(self._sources(shortest), frozenset(terms(word)), is_guess=True)

    def _sources(self, *spellings: str) -> frozenset[int]:
        if spellings not in self._sets:
            self._sets[spellings] = frozenset().union(*(self._by_spelling[one] for one in spellings))
        return self._sets[spellings]

    @cached_property
    def _words_by_initial(self) -> Mapping[str, str]:
        groups = defaultdict(list)
        for word in self._by_spelling:
            if word.isascii() and word.isalpha():
                groups[word[0]].append(f"\n{word}")
        return {initial: "".join(words) for initial, words in groups.items()}


def _narrowed(matches: Iterable[NameMatch]) -> Iterator[NameMatch]:
    """Each word's sources, the rarest first, narrowed by the other words: "Acme 2024" is not all of 2024."""
    rarest_first = sorted(matches, key=lambda match: len(match.sources))
    used: set[NameMatch] = set()
    for match in rarest_first:
        if match not in used:
            for other in rarest_first:
                if shared := match.sources & other.sources:
                    match = NameMatch(shared, match.terms | other.terms, match.is_guess or other.is_guess)
                    used.add(other)
            yield match
