"""The days that a question names, such as "yesterday", "last March", "8.5.2023" or "letzte Woche"."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta

from memorybot.dates import date_words

Period = tuple[date, date]  # the first day and the last

MONTHS = "January February March April May June July August September October November December".split()
_YEARS_BACK = 10  # for a month that is named without its year
_WEEKDAYS = date_words.weekday_names() | {
    name: number for number, name in enumerate("monday tuesday wednesday thursday friday saturday sunday".split())
}
_NUMBERS = {"a": 1, "a few": 3, "few": 3, "a couple of": 2, "couple of": 2} | {
    word: number for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)
}
_UNIT = "(?P<unit>day|weekend|week|month|year)"
_COUNT = rf"(\d{{1,3}}|{'|'.join(_NUMBERS)})"
_MONTHS = date_words.month_names() | {name.lower(): number for number, name in enumerate(MONTHS, 1)}
_SHORT_MONTHS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)} | {"sept": 9}
_DAY = r"(\d\d?)(?:st|nd|rd|th|er)?\b"
_LAST = ("last", "letzten")
# Before a word, "may" is the verb: "this may help", "2 may fail".
_CALENDAR_DATE = re.compile(
    rf"\b(?:({'|'.join(_LAST)}|in|im|en|em|during|this|early|late)\s)?(?:{_DAY}\.?\s(?:(?:of|de)\s)?)?"
    rf"(?!(?-i:may)\s[^\W\d])({'|'.join(_MONTHS | _SHORT_MONTHS)})\b(?:\.?\s{_DAY})?"
    r"(?:,?\s(?:(?:of|de)\s)?(\d{4}|(?:last|this) year))?",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})[-/年](\d\d?)[-/月](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\d.])(\d\d?)([./])(\d\d?)\2((?:19|20)\d\d)(?!\d)")
_NO_YEAR = re.compile(r"\b(?:am|vom|bis|dem|on) (\d\d?)\.(\d\d?)\.(?!\d)", re.IGNORECASE)
_RANGE = re.compile(
    r"\b(?:between|from|zwischen|vom|von|entre|del) (.{1,30}?) (?:and|to|until|und|bis|et|y|al) (.{1,30})",
    re.IGNORECASE,
)


def periods_in(text: str, today: date) -> list[Period]:
    """The period that a text names. Several are the readings of one that is ambiguous."""
    with suppress(ValueError, OverflowError):  # 31 February names no day
        return _range(text, today) or _single(text, today)
    return []


def written_days(text: str) -> list[date]:
    """The day that a text gives with its year. Several are the readings of one that is ambiguous."""
    with suppress(ValueError, OverflowError):
        periods = _numeric_dates(text, date.max) or _calendar_dates(text, date.max)
        return [first for first, last in periods if first == last and str(first.year) in text]
    return []


def _single(text: str, today: date) -> list[Period]:
    return _numeric_dates(text, today) or _calendar_dates(text, today) or _relative(text.lower(), today)


def _range(text: str, today: date) -> list[Period]:
    """The days between X and Y, for each reading of Y. An X that is a bare day takes Y's month."""
    if not (named := _RANGE.search(text)):
        return []
    start, ends = named[1], _single(f"in {named[2]}", today) or _single(f"on {named[2]}", today)
    if day := re.fullmatch(rf"(?:the |dem |el |le )?{_DAY}\.?", start):
        return [(last.replace(day=int(day[1])), last) for first, last in ends if int(day[1]) < first.day]
    starts = [first for first, _ in _single(f"in {start}", today) or _single(f"on {start}", today)]
    return [(max(before), last) for _, last in ends if (before := [first for first in starts if first <= last])]


def _numeric_dates(text: str, today: date) -> list[Period]:
    if written := _YEAR_FIRST.search(text):
        return [(date(*map(int, written.groups())),) * 2]
    if written := _YEAR_LAST.search(text):
        first, second, year = int(written[1]), int(written[3]), int(written[4])
        readings = {(second, first), (first, second)} if written[2] == "/" else {(second, first)}
        return [(date(year, month, day),) * 2 for month, day in sorted(readings) if month <= 12]
    if written := _NO_YEAR.search(text):
        return _every_year(int(written[2]), int(written[1]), today)
    return []


def _calendar_dates(text: str, today: date) -> list[Period]:
    for before, day_before, name, day_after, year in _CALENDAR_DATE.findall(text):
        day = int(day_before or day_after or 0)
        # "Jan" and "Mar" are also names. And `re` takes the Turkish dotless i for an i, which the tables do not.
        if not (month := _MONTHS.get(name.lower()) or ((day or year.isdigit()) and _SHORT_MONTHS.get(name.lower()))):
            continue
        if year:
            return [_in_month(int(year) if year.isdigit() else today.year - (year.lower() == "last year"), month, day)]
        if before.lower() in _LAST:
            return [_in_month(today.year - (month >= today.month), month, day)]
        if before or day:  # a bare "May" or "march" is no month
            return _every_year(month, day, today)
    if year := re.search(r"\b(?:in|en|em|during|jahre?) ((?:19|20)\d\d)\b", text, re.IGNORECASE):
        return [_unit_back("year", today.year - int(year[1]), today)]
    return []


def _relative(text: str, today: date) -> list[Period]:
    if ago := re.search(rf"\b{_COUNT} {_UNIT}s? ago\b", text):
        return [_unit_back(ago["unit"], _NUMBERS.get(ago[1]) or int(ago[1]), today)]
    if recent := re.search(rf"\b(?:last|past) {_COUNT} {_UNIT}s\b", text):
        return [(_unit_back(recent["unit"], _NUMBERS.get(recent[1]) or int(recent[1]), today)[0], today)]
    if re.search(r"\b(?:letzte|vorige|vergangene)[ns] wochenende\b", text):  # CLDR has no word for it
        return [_unit_back("weekend", 1, today)]
    if named := re.search(rf"\b(last|past|this) {_UNIT}\b", text):
        first, last = _unit_back(named["unit"], named[1] != "this", today)
        return [(first, today if named[1] == "past" else last)]
    named = re.search(rf"\b(?:last|past|on|am|el|op) ({'|'.join(_WEEKDAYS)})\b", text)
    if (weekday := _WEEKDAYS[named[1]] if named else date_words.last_weekday(text)) is not None:
        return [_unit_back("day", (today.weekday() - weekday - 1) % 7 + 1, today)]
    for days, phrase in ((2, "day before yesterday"), (1, "yesterday|last night"), (0, "today|this morning")):
        if re.search(rf"\b({phrase})\b", text):
            return [_unit_back("day", days, today)]
    return [_unit_back(*back, today)] if (back := date_words.units_back(text)) else []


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


def _every_year(month: int, day: int, today: date) -> list[Period]:
    """A day or, without one, a month, in each recent year that has it."""
    years = range(today.year - _YEARS_BACK, today.year + 1)
    return [_in_month(year, month, day) for year in years if (month, day) != (2, 29) or calendar.isleap(year)]


def _in_month(year: int, month: int, day: int) -> Period:
    return (date(year, month, day),) * 2 if day else _month(year, month)


def _month(year: int, month: int) -> Period:
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])
