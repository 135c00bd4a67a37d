"""The keys of format 1's facts. That format stored none, and grouped facts by these words whenever it read them.

They are kept here, unchanged, so that what was superseded then stays superseded. No new fact passes through them.
"""

import re
import uuid
from collections.abc import Iterable

_HOME = [
    frozenset(name.split())
    for name in ("city", "home city", "residence", "place residence", "location", "city residence", "where lives")
]
_MANY_VALUED = frozenset(
    """allergy allergies food intolerance medication medical condition health interest interests hobby hobbies child
    children pet pets friend sibling preference preferences likes dislikes instruction""".split()
)
_FILLER = frozenset("i m my our s user users is am are have ve in to at as of a an the now just new current".split())


def format_1_keys(facts: Iterable[tuple[str, str]]) -> list[str]:
    """A key for each subject and value. Those that format 1 took for one history get the same."""
    keys: dict[frozenset[str], str] = {}
    found = []
    for subject, value in facts:
        words = _words(subject or value)
        if frozenset(words) <= _MANY_VALUED:
            words, key = words + _words(value), f"+{uuid.uuid4().hex}"
        elif frozenset(words) in _HOME:
            words, key = ["home"], "home"
        else:
            key = " ".join(words) if subject else uuid.uuid4().hex
        found.append(keys.setdefault(frozenset(words), key))
    return found


def _words(text: str) -> list[str]:
    words = re.findall(r"\w+", text.casefold().replace("_", " "))
    return [word for word in words if word not in _FILLER] or words
