"""The few wordings of a fact that the manual promises to know without a model.

Each has to match the whole line, and takes a name or a code as its value, so that "I live in hope" is none of them.
What any other line means is for the model or the user to say.
"""

import re

_NAME = r"(?:the )?(?P<value>[^\W\da-z_][^\W\d_]*(?:(?:,? |[-'’])[^\W\da-z_][^\W\d_]*)*)"  # words with capitals
_LANGUAGE = (
    "(?P<value>Arabic|Chinese|Dutch|English|French|German|Greek|Hindi|Italian|Japanese|Korean|Polish|Portuguese"
    "|Russian|Spanish|Swedish|Turkish|Ukrainian)"
)
# Every start imports these patterns and few use them, so `re` compiles them at their first use.
_SUBJECTS = [
    (rf"[Ii] (?:now )?live in {_NAME}(?: now)?", "home"),
    (rf"[Ii] (?:now )?work at {_NAME}(?: now)?", "employer"),
    (r"(?i:my (?:new )?(\w+ code) is (?:now )?(?P<value>(?=[\w-]*\d)[\w-]+))", r"\1"),
    (rf"(?i:(?:please )?(?:always )?answer in {_LANGUAGE})", "answer language"),
]
# "Always" begins a command only before a verb's plain form, and so not in "Always wanted a boat" or "Always on call".
_PAST = r"\w{2,}[^\We]ed|\w*[ao]ught|been|had|felt|knew|known|kept|was|were|did|got|went|took|made|said|told|found"
_PARTICIPLE = r"\w*[aeiouy]\w*ing"  # "bring" has no vowel before its "ing"
_NO_VERB = "a|an|the|my|on|in|at|by|up|off|out|under|so|too|very"
_INSTRUCTION = (
    rf"(?:please )?(?:always (?!(?:{_PAST}|{_PARTICIPLE}|{_NO_VERB})\b).+"
    rf"|answer in (?:{_LANGUAGE}|(?-i:[A-Z]\w+))[.!]?)"
)


def is_instruction(text: str) -> bool:
    return bool(re.fullmatch(_INSTRUCTION, text, re.IGNORECASE))


def subject_and_value(text: str) -> tuple[str, str]:
    """Split "I live in Porto" into "home" and "Porto". A line in no known form has no subject, and is its own value."""
    for pattern, subject in _SUBJECTS:
        if found := re.fullmatch(rf"{pattern}[.!]?", text):
            return found.expand(subject).lower(), found["value"]
    return "", text
