"""Parses one cell as a number, in the spellings of many countries."""

import math
import re
import unicodedata
from typing import NamedTuple

Value = int | float

_LONGEST = 64  # characters
_LARGEST_INTEGER = 2**63 - 1
_SHORTEST_PHONE_NUMBER = 8  # digits, with the country code
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.([0-9]{1,2}))?")
_SAME_MEANING = str.maketrans(
    dict.fromkeys("\u2212\u2012\u2013\u2014", "-")
    | dict.fromkeys("\u2019\u02bc", "'")
    | dict.fromkeys("\u200e\u200f", "")
    | {"\u066b": ".", "\u066c": ","}
)
_PARTS = re.compile(
    r"(?P<before>\D*?)(?P<digits>\d(?:[\d.,' ]*\d)?|(?<![^\W\d])[.,]\d+)"
    r"(?:[eE](?P<exponent>[-+]?\d{1,3}))?(?:[.,]--?)?(?P<after>\D*)"
)
_SIGNS = re.compile(r"[-+() ]")
_LETTERS = re.compile(r"[^\W\d_]{1,4}\.?")


def _spelling(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    """Digits in groups of three, or of two and then three as in India, and then any decimals."""
    grouped = rf"(?!0)\d{{1,3}}(?P<by>[{group_mark}' ])(?:(?:\d{{3}}(?P=by))*|(?:\d\d(?P=by))+)\d{{3}}"
    return re.compile(rf"(?P<whole>\d*|{grouped})(?:[{decimal_mark}](?P<fraction>\d+))?")


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


class Reading(NamedTuple):
    value: Value
    decimals: int


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. Either may be impossible."""

    with_point: Reading | None
    with_comma: Reading | None
    unit: str = ""  # such as $, % or kg
    is_code: bool = False  # it only looks like a number: leading zeros, or too many digits
    may_be_phone: bool = False

    @property
    def mark(self) -> str:
        """The decimal mark, if this cell alone settles it."""
        return "" if self.with_point and self.with_comma else "." if self.with_point else ","

    @property
    def is_ambiguous(self) -> bool:
        return not self.mark and self.with_point != self.with_comma

    def reading(self, mark: str) -> Reading:
        """Its value with this decimal mark, or else with the only one that it can have."""
        found = (self.with_point or self.with_comma) if mark == "." else (self.with_comma or self.with_point)
        assert found
        return found


def parse_number(cell: str) -> Number | None:
    if plain := _PLAIN.fullmatch(cell):  # most cells, and much faster
        if plain[1]:
            return Number(Reading(float(cell), len(plain[1])), None)
        return Number(whole := Reading(int(cell), 0), whole)
    if len(cell) > _LONGEST or not (parts := _PARTS.fullmatch(cell if cell.isascii() else _plain(cell))):
        return None
    before, digits, exponent, after = parts.groups("")
    signs = "".join(_SIGNS.findall(f"{before}{after}")).replace(" ", "")
    if signs not in ("", "+", "-", "()") or (signs == "()" and not ("(" in before and ")" in after)) or "+" in after:
        return None
    if exponent.isdigit() and digits.isdigit():  # such as the part number 12E45
        return None
    point, comma = (_read(digits, mark, exponent, signs in ("-", "()")) for mark in ".,")
    if not (either := point or comma):
        return None
    is_amount = any(mark in digits for mark in ",'") or either.decimals >= 2
    if (unit := _unit(before, after, is_amount)) is None:
        return None
    has_leading_zero = digits[:2].isdigit() and len(digits) > 1 and int(digits[0]) == 0
    is_too_long = digits.isdigit() and not exponent and abs(either.value) > _LARGEST_INTEGER
    bare = digits.replace(" ", "")
    may_be_phone = before.strip() == "+" and not unit and bare.isdigit() and len(bare) >= _SHORTEST_PHONE_NUMBER
    return Number(point, comma, unit, has_leading_zero or is_too_long, may_be_phone)


def _plain(cell: str) -> str:
    """The cell with ordinary digits, spaces and marks. Powers and fractions stay, since 10² is not 102."""
    narrow = (one if one.isnumeric() and not one.isdecimal() else unicodedata.normalize("NFKC", one) for one in cell)
    return "".join(narrow).translate(_SAME_MEANING)


def _read(digits: str, mark: str, exponent: str, is_negative: bool) -> Reading | None:
    if not (found := _SPELLINGS[mark].fullmatch(digits)):
        return None
    whole = found["whole"].replace(found["by"], "") if found["by"] else found["whole"]
    fraction = found["fraction"] or ""
    value: Value = float(f"{whole}.{fraction}e{exponent or 0}") if fraction or exponent else int(whole)
    if not math.isfinite(value):
        return None
    if abs(value) > _LARGEST_INTEGER:
        value = float(value)
    return Reading(-value if is_negative else value, max(0, len(fraction) - int(exponent or 0)))


def _unit(before: str, after: str, is_amount: bool) -> str | None:
    """The currency or unit beside the digits. None if what stands there makes the cell a name, such as Room 12."""
    prefix, suffix = _SIGNS.sub("", before), _SIGNS.sub("", after)
    if suffix[:1].isnumeric() or prefix[-1:].isnumeric():
        return None
    if prefix and suffix:
        return f"{prefix} {suffix}" if is_currency(prefix) and _LETTERS.fullmatch(suffix) else None
    unit = prefix or suffix
    if not unit or unit in ("%", "‰") or is_currency(unit):
        return unit
    if suffix:
        is_unit = _LETTERS.fullmatch(suffix.removeprefix("°")) and (is_amount or after[0] in " °")
    else:
        is_unit = _LETTERS.fullmatch(prefix) and is_amount and f"{prefix} " in before
    return unit if is_unit else None


def is_currency(unit: str) -> bool:
    """Whether it is a currency sign, alone or with a few letters, as in R$."""
    letters = "".join(one for one in unit if unicodedata.category(one) != "Sc")
    return len(letters) == len(unit) - 1 and (not letters or bool(_LETTERS.fullmatch(letters)))
