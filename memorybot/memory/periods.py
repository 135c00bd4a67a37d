"""The days that a question names, such as "yesterday", "last March" or "8 May 2023"."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta

from memorybot.memory.excerpts import MONTHS

Period = tuple[date, date]  # the first day and the last

_YEARS_BACK = 10  # for a month that is named without its year
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBERS = {"a": 1, "a few": 3, "a couple of": 2} | {
    word: number for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)
}
_UNIT = "(?P<unit>day|weekend|week|month|year)"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?\b"
_CALENDAR_DATE = re.compile(
    rf"\b(?:(last|in|during|this|early|late)\s)?(?:{_DAY}\s(?:of\s)?)?({'|'.join(MONTHS)})\b(?:\s{_DAY})?(?:,?\s(\d{{4}}))?",
    re.IGNORECASE,
)


def periods_in(text: str, today: date) -> list[Period]:
    with suppress(ValueError, OverflowError):  # 31 February names no day
        return _calendar_dates(text, today) or _relative(text.lower(), today)
    return []


def _calendar_dates(text: str, today: date) -> list[Period]:
    if written := re.search(r"\b\d{4}-\d\d-\d\d\b", text):
        return [(date.fromisoformat(written[0]),) * 2]
    for before, day_before, name, day_after, year in _CALENDAR_DATE.findall(text):
        month, day = MONTHS.index(name.capitalize()) + 1, int(day_before or day_after or 0)
        if year:
            years = [int(year)]
        elif before.lower() == "last":
            years = [today.year - (month >= today.month)]
        elif before or day:  # a bare "may" or "march" is no month
            years = list(range(today.year - _YEARS_BACK, today.year + 1))
        else:
            continue
        return [(date(year, month, day),) * 2 if day else _month(year, month) for year in years]
    if year := re.search(r"\b(?:in|during) ((?:19|20)\d\d)\b", text, re.IGNORECASE):
        return [_unit_back("year", today.year - int(year[1]), today)]
    return []


def _relative(text: str, today: date) -> list[Period]:
    if ago := re.search(rf"\b(\d{{1,3}}|{'|'.join(_NUMBERS)}) {_UNIT}s? ago\b", text):
        return [_unit_back(ago["unit"], _NUMBERS.get(ago[1]) or int(ago[1]), today)]
    if named := re.search(rf"\b(last|past|this) {_UNIT}\b", text):
        first, last = _unit_back(named["unit"], named[1] != "this", today)
        return [(first, today if named[1] == "past" else last)]
    if weekday := re.search(rf"\b(?:last|on) ({'|'.join(_WEEKDAYS)})\b", text):
        return [_unit_back("day", (today.weekday() - _WEEKDAYS.index(weekday[1]) - 1) % 7 + 1, today)]
    for days, phrase in ((2, "day before yesterday"), (1, "yesterday|last night"), (0, "today|this morning")):
        if re.search(rf"\b({phrase})\b", text):
            return [_unit_back("day", days, today)]
    return []


def _unit_back(unit: str, count: int, today: date) -> Period:
    """The calendar day, week, month or year that lies `count` of them back."""
    if unit == "day":
        return (today - timedelta(count),) * 2
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - count, 12)
        return _month(year, month + 1)
    if unit == "year":
        return date(today.year - count, 1, 1), date(today.year - count, 12, 31)
    monday = today - timedelta(today.weekday() + 7 * count)
    return monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6)


def _month(year: int, month: int) -> Period:
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])
