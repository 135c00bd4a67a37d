"""Tells a date from a change of subject, and tidies it. It is Todoist that works out the day."""

import re

NO_DATE = "no date"

_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
_OPENERS = r"actually|no(?!\s+(?:due|date))|sorry|oh|ok|okay|rather|maybe|please|make\s+(?:it|that)|let['’]s\s+say"
_REWRITES = {
    r"(?<=[\d ][ap])\.m\b": "m",
    r"(?<!\d)\.|\.(?!\d)|[,!]": " ",
    rf"^\s*(?:(?:{_OPENERS})\s+)+": "",
    r"(?:\s+(?:please|thanks|thank\s+you|instead|then|actually))+\s*$": "",
    r"\blater\s+(?=today|tonight)": "",
    r"\b(?:tmrw?|tomorow)\b": "tomorrow",
    r"\ba\s+couple(?:\s+of)?\b": "2",
    **{rf"\b{word}\b": str(number) for number, word in enumerate(_NUMBERS, 1)},
}
_NONE = r"no (?:due )?date|none|never|undated"
_DAY = r"""today|tonight|tomorrow|(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?|(?:week|work)days?
    |weekend|(?:day|week|month|year|hour|minute|min)s?|daily|weekly|monthly|yearly
    |jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?
    |nov(?:ember)?|dec(?:ember)?|morning|afternoon|evening|night|noon|midday|midnight
    |\d+(?:[-/.:]\d+)+(?:[ap]m)?|\d+(?:[ap]m|st|nd|rd|th)"""
_BETWEEN = r"""on|at|in|by|the|of|an?|and|next|this|every|other|end|after|later|from|to|until|starting|half|past
    |first|second|third|last|o['’]clock|[ap]m|\d+"""
_HOUR = r"\bat \d|\d (?:[ap]m|o['’]clock)"  # a bare number is no date: it picks from a list
_MOST_CHARACTERS = 80


def as_date(reply: str) -> str | None:
    if len(reply) > _MOST_CHARACTERS:
        return None
    text = reply.lower()
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    words = text.split()
    when = " ".join(words)
    if re.fullmatch(_NONE, when):
        return NO_DATE
    others = [word for word in words if not re.fullmatch(_DAY, word, re.VERBOSE)]
    names_a_time = len(others) < len(words) or re.search(_HOUR, when)
    says_no_more = all(re.fullmatch(_BETWEEN, word, re.VERBOSE) for word in others)
    return when if names_a_time and says_no_more else None
