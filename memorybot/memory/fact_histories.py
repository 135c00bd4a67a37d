"""Which facts are values of the same thing. They share a key, and the one that was said last holds.

A key is given when a fact is stored and is never worked out again, so no change of this code changes what holds.
"""

import re
import unicodedata
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from memorybot.memory.fact_syntax import subject_and_value
from memorybot.types import Fact, Message

History = list[Fact]  # the values of one thing, oldest first

_ONE_OF_SEVERAL = "+"  # begins the key of a fact that another on the same subject does not supersede
# What only parts words. Any other sign may tell two values apart, as in C# and C++, A+ and A-, or $5 and €5.
_BETWEEN_WORDS = re.compile(
    r"""[\s_"'`“”„‘’«»()\[\]「」¿¡…—。、，！？،؟।]"""
    r"|[.,;:!?](?!\w)"  # after a word
    r"|(?<=[^\W\d])[-.,;:](?=[^\W\d])"  # between letters
    r"|(?<!\S)[-–](?!\S)"  # between spaces
)


def histories_of(facts: Iterable[Fact]) -> list[History]:
    by_key: dict[str, History] = defaultdict(list)
    for fact in sorted(facts, key=lambda fact: fact.order):
        by_key[fact.key].append(fact)
    return list(by_key.values())


def key_for(subject: str, known: Sequence[Fact], *, adds: bool = False) -> str:
    """The key of a new fact: that of its subject, unless it has none or `adds` to the subject's other values."""
    if adds:
        return _ONE_OF_SEVERAL + uuid.uuid4().hex
    if not (name := _words(subject)):
        return uuid.uuid4().hex
    same = (fact.key for fact in reversed(known) if _words(fact.subject) == name)
    return next((key for key in same if not key.startswith(_ONE_OF_SEVERAL)), _as_key(name))


def joined(facts: Iterable[Fact], one: str, other: str) -> list[Fact]:
    """The facts, with the histories of two keys made one."""
    key = one if other.startswith(_ONE_OF_SEVERAL) else other
    return [replace(fact, key=key) if fact.key in (one, other) else fact for fact in facts]


def can_share_a_key(known: Fact, said: Fact | Message) -> bool:
    """Whether what was said may join a fact's history. Another assistant's later fact would supersede it."""
    return not known.origin or known.order < said.order


def repeated_by(fact: Fact, histories: Iterable[History]) -> Fact | None:
    """The known fact that held when this one was said, and says the same.

    One from another assistant does not stand in for the user's own word, which may supersede or instruct.
    """
    for history in histories:
        held = next((one for one in reversed(history) if one.order <= fact.order), history[0])
        if held.origin and not fact.origin:
            continue
        if held.key == fact.key and _plain_value(held) == _plain_value(fact):
            return held
        is_same_subject = _words(fact.subject) == _words(held.subject) or not (fact.subject and held.subject)
        if is_same_subject and _words(held.value) == _words(fact.value):
            return held
    return None


def _as_key(name: str) -> str:
    return f"_{name}" if name.startswith(_ONE_OF_SEVERAL) else name


def _plain_value(fact: Fact) -> str:
    return _words(subject_and_value(fact.value)[1])


def _words(text: str) -> str:
    """A text without its letter case, its spacing and the punctuation of its sentences."""
    return " ".join(_BETWEEN_WORDS.sub(" ", unicodedata.normalize("NFC", text.casefold())).split()) or text
