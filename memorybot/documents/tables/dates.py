"""Parses one cell as a date, with or without a time."""

import re
import unicodedata
from datetime import date, datetime, time
from functools import lru_cache
from typing import NamedTuple

_LONGEST = 48  # characters
_WITH_TIME = re.compile(
    r"(?P<day>.+?)(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?"
    r"(?: ?(?P<half>[AaPp])[Mm]|(?P<rest>(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?)))?"
)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
# A short year needs slashes or padding, since 1.2.10 is a version.
_YEAR_LAST = re.compile(r"(?=.*\d{4}$|.*/|\d\d\D\d\d\D)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY = r"(?P<day>\d\d?)(?:[a-z]{2}|\.)?"
_MONTH = r"(?P<month>[A-Za-z]{3,9})\.?"
_YEAR = r",?[- /](?P<year>\d{4}|\d\d)"
_NAMED = [re.compile(f"{_DAY}[- /]{_MONTH}{_YEAR}"), re.compile(f"{_MONTH}[- /]{_DAY}{_YEAR}")]
_FIRST_SHORT_YEAR = 1969  # as POSIX has it


class Date(NamedTuple):
    """A cell in ISO 8601 if the day comes before the month, and if it comes after. Either may be impossible."""

    day_first: str
    month_first: str
    has_points: bool = False  # as in 01.02.2024, which no country writes with the month first

    @property
    def order(self) -> str:
        """Which comes first, "day" or "month", if this cell alone settles it."""
        return "" if self.day_first and self.month_first else "day" if self.day_first else "month"

    @property
    def is_ambiguous(self) -> bool:
        return not self.order and self.day_first != self.month_first

    def reading(self, first: str) -> str:
        """Its value in this order, or else in the only one that it can have."""
        return (self.day_first or self.month_first) if first == "day" else (self.month_first or self.day_first)


def parse_date(cell: str) -> Date | None:
    cell = unicodedata.normalize("NFKC", cell[: _LONGEST + 1])
    if len(cell) > _LONGEST or not (parts := _WITH_TIME.fullmatch(cell)) or not (day := _parse_day(parts["day"])):
        return None
    if not parts["hour"]:
        return day
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] in "Pp")
    try:
        clock = f" {time(hour, int(parts['minute']), int(parts['second'] or 0))}{parts['rest'] or ''}"
    except ValueError:
        return None
    return Date(day.day_first and day.day_first + clock, day.month_first and day.month_first + clock, day.has_points)


@lru_cache(maxsize=4096)
def _parse_day(text: str) -> Date | None:
    if found := _YEAR_LAST.fullmatch(text):
        day_first, month_first = _iso(found[4], found[3], found[1]), _iso(found[4], found[1], found[3])
        return Date(day_first, month_first, found[2] == ".") if day_first or month_first else None
    iso = ""
    if found := _YEAR_FIRST.fullmatch(text):
        iso = _iso(found[1], found[3], found[4])
    elif found := _NAMED[0].fullmatch(text) or _NAMED[1].fullmatch(text):
        iso = _iso(found["year"], _month_number(found["month"]), found["day"])
    return Date(iso, iso) if iso else None


def _month_number(name: str) -> int:
    """The number of a month whose name begins like this, or 0."""
    names = (datetime(2000, number, 1).strftime("%B").lower() for number in range(1, 13))
    return next((number for number, full in enumerate(names, 1) if full.startswith(name.lower())), 0)


def _iso(year: str, month: str | int, day: str) -> str:
    full_year = int(year) if len(year) == 4 else _FIRST_SHORT_YEAR + (int(year) - _FIRST_SHORT_YEAR) % 100
    try:
        return date(full_year, int(month), int(day)).isoformat()
    except ValueError:
        return ""
