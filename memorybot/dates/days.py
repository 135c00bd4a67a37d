"""The day that a file name, a heading or a property spells out, and the keywords that find it by any period."""

import calendar
import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from memorybot.dates.periods import Period, written_days

_YEAR = r"(?:19|20)\d\d"
_HAS_YEAR = re.compile(_YEAR)
_LONGEST = 200
# The spellings of file names, each with the one that a sentence would have.
_SPELLINGS = [
    (re.compile(rf"(?<![^\W_])({_YEAR})(\d\d)(\d\d)(?:T?\d{{4}}|T?\d{{6}})?Z?(?![^\W_])"), r"\1-\2-\3"),
    (re.compile(rf"(?<!\d)({_YEAR})[-_. /](\d\d?)[-_. /](\d\d?)(?!\d)"), r"\1-\2-\3"),
    (re.compile(rf"(?<![\d-])(\d\d?)[-_](\d\d?)[-_]({_YEAR})(?![\d]|-\d\d-)"), r"\1/\2/\3"),
    (re.compile(rf"(?<!\d)({_YEAR})[-_ /]([^\W\d_]{{3,}})[-_ /](\d\d?)(?!\d)"), r"\3 \2 \1"),
    (re.compile(r"_|(?<=[^\W\d])-|-(?=[^\W\d])|(?<=[^\W\d]-\d)-|(?<=[^\W\d]-\d\d)-"), " "),
]


def days_in(label: str) -> list[date]:
    """The day that a short text gives with its year. Two are the readings of one such as 03/04/2026."""
    if not _HAS_YEAR.search(label := label[:_LONGEST]):
        return []
    for spelling, plain in _SPELLINGS:
        label = spelling.sub(plain, label)
    return written_days(label)


def day_keywords(days: Iterable[date]) -> str:
    """The keywords for a text of these days. They are no words, so a text that only mentions a day has none."""
    return " ".join(f"{_month_keyword(day)} {_day_keyword(day)}" for day in days)


def period_keywords(period: Period) -> Iterator[str]:
    """The keywords of which a text of this period has one."""
    day, last = period
    while True:
        month_end = day.replace(day=calendar.monthrange(day.year, day.month)[1])
        is_whole_month = day.day == 1 and month_end <= last
        yield _month_keyword(day) if is_whole_month else _day_keyword(day)
        if (end := month_end if is_whole_month else day) >= last:
            return
        day = end + timedelta(1)


def _month_keyword(day: date) -> str:
    return f"dated{day.year}{day.month:02}"


def _day_keyword(day: date) -> str:
    return f"{_month_keyword(day)}{day.day:02}"
