"""A message as a search query, with the turns before it. Only its form is read here, and never its meaning."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from memorybot.errors import MemorybotError
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Vectors
from memorybot.text import UNSPACED
from memorybot.types import Message

# By embedder and text. A failure is kept too, so that a turn does not try twice.
QueryVectors = dict[tuple[str, str], Vectors | MemorybotError]

_CONTEXT_CHARACTERS = 300  # of an earlier message
_DECAY = 0.7  # what an earlier question weighs beside the one after it
_ANSWER_WEIGHT = 0.5  # an answer has many words, and few of them name its subject
_BRIEF_WEIGHT = 0.5  # of the earlier turns, for a very brief question, where no search has weighed them
_LONG_WORD = 4  # letters; in any language the commonest words are shorter
_TERSE_WORDS = 4
_WORDS_READ = 30  # enough to tell that a message is not brief

_WORD = re.compile(rf"[{UNSPACED}]{{1,3}}|[^\W{UNSPACED}]+")
_QUESTION_MARK = re.compile("[?¿？؟\u037e՞]")


@dataclass(frozen=True)
class Query:
    """What to search for: a message and, with `context_weight`, the turns before it."""

    message: str
    earlier: tuple[str, ...] = ()  # the user's messages before it, the latest first
    last_answer: str = ""
    context_weight: float = 0
    is_request: bool = False  # it was given to be searched for, so it is never taken for small talk
    is_sent: bool = field(default=True, compare=False)  # while it is being typed, no server may embed it
    vectors: QueryVectors = field(default_factory=dict, compare=False)  # documents and memory share one call

    @classmethod
    def in_conversation(cls, message: str, earlier: Sequence[Message], known: QueryVectors | None = None) -> "Query":
        """The query of a message. `known` has the last turn's vectors, so that no message is embedded twice."""
        said = (one.text for one in reversed(earlier) if one.role == "user" and not cls(one.text).is_wordless)
        questions = tuple(said)
        vectors: QueryVectors = {
            key: vector
            for key, vector in (known or {}).items()
            if key[1] in (message, *questions) and not isinstance(vector, MemorybotError)
        }
        if not questions:
            return cls(message, vectors=vectors)
        query = cls(message, questions, earlier[-1].text[:_CONTEXT_CHARACTERS], vectors=vectors)
        is_brief = query.asks and query.specificity <= 1 and len(query.keywords) <= 1
        return query.with_context(_BRIEF_WEIGHT if is_brief else 0)

    @property
    def text(self) -> str:
        """What is embedded. The earlier messages have vectors of their own."""
        return self.message

    @property
    def context(self) -> list[tuple[str, float]]:
        """Each earlier message with its weight, which falls with its age."""
        return [(text, _DECAY**age) for age, text in enumerate(self.earlier)]

    @cached_property
    def keywords(self) -> dict[str, float]:
        """Each term with its weight."""
        weights: dict[str, float] = {}
        for text, weight in [(self.last_answer, _ANSWER_WEIGHT), *self.context] if self.context_weight else ():
            for term in terms(text[:_CONTEXT_CHARACTERS]):
                weights[term] = max(weights.get(term, 0), weight * self.context_weight)
        return weights | dict.fromkeys(terms(self.message), 1.0)

    @property
    def is_wordless(self) -> bool:
        """Whether it has neither a letter nor a digit. Of any other message, only a search or the model can tell."""
        return not self.is_request and not self.words

    @cached_property
    def words(self) -> list[str]:
        """Its first words. In a script without spaces, three characters count as one."""
        return [word[0] for word in islice(_WORD.finditer(self.message), _WORDS_READ)]

    @cached_property
    def asks(self) -> bool:
        """Whether it has a question mark, or is mostly stop words, as a question without one is."""
        if self.is_wordless:
            return False
        keywords = sum(bool(terms(word)) for word in self.words)
        return bool(_QUESTION_MARK.search(self.message)) or 2 * keywords < len(self.words)

    @cached_property
    def specificity(self) -> int:
        """How much it names: one for each long keyword, and one for each name or number."""
        long = sum((len(word) >= _LONG_WORD or _is_unspaced(word)) and bool(terms(word)) for word in self.words)
        names = sum(word[0].isupper() and bool(terms(word)) for word in self.words[1:])
        return long + names + sum(map(_has_digit, self.words))

    @cached_property
    def is_terse(self) -> bool:
        """Whether it has the form that small talk and bare keywords share: a few words, no number and no question."""
        is_short = len(self.words) <= _TERSE_WORDS and not _has_digit(self.message)
        return is_short and not self.asks and not self.is_request

    def to_embed(self, embedder: str, can_read: Callable[[str], bool]) -> dict[tuple[str, str], str]:
        """The texts for one embedding call, by their keys: the message, and earlier ones whose vector is not known."""
        missing = (text for text in self.earlier if (embedder, text) not in self.vectors and can_read(text))
        return {(embedder, text): text[:_CONTEXT_CHARACTERS] for text in missing} | {(embedder, self.text): self.text}

    def blended(self, embedder: str, vector: Vectors) -> Vectors:
        """The message's vector, turned towards those of the earlier messages as far as they weigh."""
        context = np.zeros_like(vector)
        for text, weight in self.context if self.context_weight else ():
            if isinstance(earlier := self.vectors.get((embedder, text)), np.ndarray) and len(earlier) == len(vector):
                context += weight * earlier
        return _unit(vector + self.context_weight * _unit(context)) if context.any() else vector

    def with_context(self, weight: float) -> "Query":
        return self if weight == self.context_weight else replace(self, context_weight=weight)

    def without(self, pattern: re.Pattern[str]) -> "Query":
        shorter = replace(self, message=pattern.sub("", self.message).strip())
        return shorter if shorter.keywords and shorter.words else self


def _unit(vector: Vectors) -> Vectors:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-12), np.float32)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_unspaced(word: str) -> bool:
    return bool(re.fullmatch(f"[{UNSPACED}]{{3}}", word))
