"""Turns a message into a search query, and tells follow-ups and small talk from other messages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from memorybot.errors import MemorybotError
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Vectors
from memorybot.types import Message

_SUBJECT_CHARACTERS = 300
_ANSWER_WEIGHT = 0.3  # an answer has many words, and few of them name its subject
_FOLLOW_UP_WORDS = 14

_SMALL_TALK = re.compile(
    r"""(?:(?:(?:many\s)?thanks|thank\syou|thx|cheers|ok(?:ay)?|great|cool|nice|perfect|awesome|wow|lol|haha|got\sit
        |(?:good|nice|great)\s(?:job|work|stuff)|well\sdone|sounds\s(?:good|great)|makes\ssense|will\sdo|understood
        |(?:I\s|much\s)?appreciate(?:d|\sit|\sthat)|all\s?right|fine|excellent|brilliant|lovely|have\sa\s\w+\sday
        |i\ssee|hi|hello|hey|bye|goodbye|good\s(?:morning|afternoon|evening|night)|see\syou|how\sare\syou|no\sproblem
        |(?:that(?:['’]s|\sis|\swas)\s)(?:all|great|good|perfect|(?:very\s)?helpful)|that\s(?:helps|helped|worked)
        |merci|danke|gracias|obrigad[oa]|grazie|hola|hallo|bonjour|спасибо|привет|谢谢|你好|ありがとう|감사합니다
        )(?:\s(?:so\smuch|all|anyway|very\smuch|a\slot|again|there|for\s(?:that|(?:the|your)\shelp)))?\b\W*(?:and\s)?)+|\W*""",
    re.IGNORECASE | re.VERBOSE,
)
# A pronoun that points back. The "it" of "is it safe to swim" and the "that" of "the key that fits" do not.
_POINTS_BACK = re.compile(
    r"""(?<!time\sis\s)(?<!day\sis\s)\b(?-i:[Ii]t)\b
            (?!(?:['’]s)?(?:\s\w+){1,2}\s(?:to|that)\s\w|(?:\sbe)?\s(?:rain|snow|sunny|cloudy|windy))
        |\b(?:its|they|them|their|he|him|his|she|her|these|those|else|ones|the\s(?:same|other|former|latter))\b
        |\b(?:is|was|does|did|do|would|will|about|for|of|with|on|explain)\s(?:this|that)\b
            (?!\s(?:week|month|year|morning|evening))
        |\b(?:this|that|there|one|more)\W*$|它|这个|那个|それ|その|그것|그거|그건""",
    re.IGNORECASE | re.VERBOSE,
)
_CARRIES_ON = re.compile(
    r"(?:and |but )?(?:what|how) about\b|(?:und|et|y|e|och|а|и) |那|では|그럼|그리고", re.IGNORECASE
)
_NO_SUBJECT = frozenset(terms("tell explain go continue yes sure please much many long really example detail"))


@dataclass(frozen=True)
class Query:
    """What to search for. A follow-up carries the subject of the turns before it."""

    message: str
    subject: str = ""  # of a follow-up: the earlier question that named it
    last_answer: str = ""
    is_request: bool = False  # it was given to be searched for, so it is never small talk
    # By embedder and text, so that documents and memory share one embedding call. A failure is kept too.
    vectors: dict[tuple[str, str], Vectors | MemorybotError] = field(default_factory=dict, compare=False)

    @classmethod
    def in_conversation(cls, message: str, earlier: Sequence[Message]) -> "Query":
        """The query of a message. A follow-up also searches for the last question that named its subject."""
        questions: list[str] = []
        if is_follow_up(message):
            for one in reversed(earlier):
                if one.role == "user" and not _is_small_talk(one.text):
                    questions.append(one.text[:_SUBJECT_CHARACTERS])
                    if not is_follow_up(one.text):
                        break
        if not questions:
            return cls(message)
        return cls(message, questions[-1], earlier[-1].text[:_SUBJECT_CHARACTERS])

    @property
    def text(self) -> str:
        """What is embedded."""
        return " ".join(filter(None, [self.subject, self.message]))

    @cached_property
    def keywords(self) -> dict[str, float]:
        """Each term with its weight."""
        return {**dict.fromkeys(terms(self.last_answer), _ANSWER_WEIGHT), **dict.fromkeys(terms(self.text), 1.0)}

    @property
    def is_small_talk(self) -> bool:
        return not self.is_request and _is_small_talk(self.message)

    def without(self, pattern: re.Pattern[str]) -> "Query":
        shorter = replace(self, message=pattern.sub("", self.message).strip())
        return shorter if shorter.keywords else self


def is_follow_up(message: str) -> bool:
    """Whether a message is short, and leans on what went before instead of naming its own subject."""
    if len(message) > 10 * _FOLLOW_UP_WORDS or len(message.split()) > _FOLLOW_UP_WORDS or _is_small_talk(message):
        return False
    own_terms = [term for term in terms(message) if term not in _NO_SUBJECT]
    if pointer := _POINTS_BACK.search(message):
        return not _has_antecedent(message[: pointer.start()], pointer[0].lower())
    is_bare_aspect = message.lower().startswith(("and ", "but ")) and len(own_terms) == 1
    return not own_terms or is_bare_aspect or bool(_CARRIES_ON.match(message))


def _has_antecedent(before: str, pronoun: str) -> bool:
    """Whether the message itself has named what its pronoun stands for."""
    first_clauses = re.match(r"(?s).*(?:[,.;:?!]|\s(?:and|but)\s)|", before)
    if first_clauses and terms(first_clauses[0]) and not _is_small_talk(first_clauses[0]):
        return True  # The boiler is off, how do I start it?
    names = re.findall(r"(?<=\w )[A-Z]\w+", before)
    is_own = pronoun in ("his", "her", "its", "their") and not before.endswith((" of ", " for ", " about "))
    return bool(names or (is_own and set(terms(before)) - _NO_SUBJECT))  # When did Ana get her visa?


def _is_small_talk(message: str) -> bool:
    return len(message) < 100 and bool(_SMALL_TALK.fullmatch(message))
