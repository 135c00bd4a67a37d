"""Finds other languages' words for dates in a text. They are Unicode CLDR's, in date_words.json."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from memorybot.text import UNSPACED

_LETTER = rf"[^\W{UNSPACED}]|[\u0900-\u0963]"  # the vowel signs of Hindi are no letters to `re`
_INFLECTED = re.compile(r"\b(letzte|diese)[mnrs]\b")  # CLDR has one case of each
_LAST = re.compile(r"\b(?:vorige|vergangene)[mnrs]?\b")  # and one of these synonyms


def month_names() -> dict[str, int]:
    return _table("months")


def weekday_names() -> dict[str, int]:
    return _table("weekdays")


def last_weekday(text: str) -> int | None:
    """The weekday of a phrase such as "letzten Sonntag", from 0 for Monday."""
    return next(_meanings("last_weekdays", _plain(text)), None)


def units_back(text: str) -> tuple[str, int] | None:
    """The unit and the count of a phrase such as "gestern", "la semana pasada" or "vor 3 Tagen"."""
    text = _plain(text)
    for number in _number_pattern().finditer(text[:1_000]):
        for unit in _meanings("ago", f"{text[: number.start()][-30:]}{{0}}{text[number.end() :][:30]}"):
            return unit, _table("numbers").get(number[0]) or int(number[0])
    for meaning in _meanings("back", text):
        count, unit = meaning.split()
        return unit, int(count)
    return None


def _meanings(table: str, text: str) -> Iterator[Any]:
    """What each of a table's phrases in the text means, the longest phrase first."""
    for phrase, meaning in _table(table).items():
        if (start := text.find(phrase)) >= 0:
            end = start + len(phrase)
            if not (_joins(text[start - 1 : start], phrase[0]) or _joins(phrase[-1], text[end : end + 1])):
                yield meaning


def _joins(one: str, other: str) -> bool:
    return bool(re.match(_LETTER, one) and re.match(_LETTER, other))


def _plain(text: str) -> str:
    return _INFLECTED.sub(r"\1", _LAST.sub("letzte", text.lower().replace("’", "'")))


@cache
def _number_pattern() -> re.Pattern[str]:
    """A small number in digits, or one to ten as a word."""
    return re.compile(rf"(?<![\d.,])\d{{1,3}}(?!\d)|(?<![^\W{UNSPACED}])(?:{'|'.join(_table('numbers'))})")


@cache
def _table(name: str) -> dict[str, Any]:
    table = json.loads(Path(__file__).with_suffix(".json").read_bytes())[name]
    return {_plain(phrase): table[phrase] for phrase in sorted(table, key=len, reverse=True)}
