"""Spells the values of a workbook's cells, in the same way for every format and country."""

import math
import re
import unicodedata
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import Literal, NamedTuple

from memorybot.ingest.readers.office.runs import Run, joined
from memorybot.ingest.readers.sheets.number_formats import DIGITS, NumberFormat, format_for

EPOCH_1900 = datetime(1899, 12, 30)
EPOCH_1904 = datetime(1904, 1, 1)
UNSAVED = "(formula without a saved value)"

_SECONDS_A_DAY = 86_400
_FALSE_LEAP_DAY = 60  # Excel counts 29 February 1900
_LONGEST_TIME = 10_000  # days; a larger number that is shown as a time is a date too
_LARGEST_EXACT = 2**53
_WIDEST = 20  # digits before or after the point, beyond which a number gets an exponent
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)
_SIGNS = re.compile(r"[-−()]")
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Style(NamedTuple):
    format_code: str = "General"
    is_bold: bool = False
    is_struck: bool = False


class Cell(NamedTuple):
    text: str = ""  # for reading
    value: str = ""  # for queries
    kind: Literal["text", "number", "date"] = "text"
    style: Style = Style()


BLANK = Cell()


@lru_cache(maxsize=4096)
def text_cell(text: str, style: Style) -> Cell:
    text = text.strip()
    return _cell(text, text, "text", style) if text else BLANK


@lru_cache(maxsize=4096)
def number_cell(number: float, style: Style, epoch: datetime = EPOCH_1900) -> Cell:
    """A saved number, which its format may make a date, a time, a percentage or a code."""
    if not math.isfinite(number):
        return text_cell("#NUM!", style)
    form = format_for(number, style.format_code)
    if form.kind == "code" and number >= 0 and number.is_integer():
        return text_cell(_code(int(number), form), style)
    if form.kind in ("number", "code", "label"):
        return _cell(*_amount(number, form), "number", style)
    if form.kind == "duration" or (form.kind == "time" and number < _LONGEST_TIME) or 0 <= number < 1:
        return time_cell(number * _SECONDS_A_DAY, style)
    days = number + (epoch == EPOCH_1900 and 0 < number < _FALSE_LEAP_DAY)
    try:
        return date_cell(epoch + timedelta(seconds=round(days * _SECONDS_A_DAY)), style)
    except OverflowError:
        return _cell(*_amount(number, NumberFormat()), "number", style)


def date_cell(moment: datetime, style: Style) -> Cell:
    """A date in ISO 8601. A query sees no time that the sheet hides, so that it can ask for a day."""
    form, day = format_for(1, style.format_code), moment.date().isoformat()
    whole = f"{day} {moment:%H:%M:%S}" if moment.second or form.has_seconds else f"{day} {moment:%H:%M}"
    is_midnight = not (moment.hour or moment.minute or moment.second)
    text = day if is_midnight and form.kind != "moment" else whole
    if form.kind == "month" and is_midnight and moment.day == 1:
        text = day[:-3]
    return _cell(text, day if form.kind in ("day", "month") else text, "date", style)


def time_cell(seconds: float, style: Style) -> Cell:
    """A time of day or a duration, as hours and minutes. The hours may pass 24."""
    minutes, milliseconds = divmod(round(abs(seconds) * 1_000), 60_000)
    text = f"{'-' * (seconds < 0)}{minutes // 60:02}:{minutes % 60:02}"
    if milliseconds or format_for(1, style.format_code).has_seconds:
        text += f":{milliseconds / 1_000:06.3f}".rstrip("0").removesuffix(".")
    return _cell(text, text, "date", style)


def unsaved_cell(formula: str, style: Style) -> Cell:
    """A formula that no spreadsheet program has worked out, as in a file that a script wrote."""
    return _cell(f"={formula} {UNSAVED}" if formula else UNSAVED, UNSAVED, "text", style)


def _cell(text: str, value: str, kind: Literal["text", "number", "date"], style: Style) -> Cell:
    if style.is_struck and "~~" not in text:
        text = joined([Run(text, is_struck=True)])
    return Cell(text, text if text == value else value, kind, style)  # one string for both saves memory


def _code(number: int, form: NumberFormat) -> str:
    """Fill a mask such as 000-0000 from the right."""
    digits, shown = list(str(number)), []
    for place in reversed(form.mask):
        shown.append(place if place not in DIGITS else digits.pop() if digits else "0" * (place == "0"))
    return form.prefix + "".join([*digits, *reversed(shown)]) + form.suffix


def _amount(number: float, form: NumberFormat) -> tuple[str, str]:
    """A number's text and its value. Both have all its digits, and the text adds what the sheet rounds it to."""
    is_whole = number.is_integer() and abs(number) <= _LARGEST_EXACT
    exact = Decimal(int(abs(number)) if is_whole else f"{abs(number):.15g}").scaleb(2 * form.is_percent)
    sign, digits = "-" * (number < 0), _digits(exact, form.fewest_decimals * (not form.thousands))
    if form.kind == "label":
        return f"{sign}{digits}{f' (shown as {form.prefix})' * any(map(str.isalnum, form.prefix))}", sign + digits
    prefix, suffix = form.prefix, form.suffix
    if number <= 0:  # a negative number gets a minus however the format marks it, and zero gets no dash
        prefix, suffix = _SIGNS.sub("", prefix).lstrip(), _SIGNS.sub("", suffix).rstrip()
    unit = _unit(prefix + suffix)
    value = f"{sign}{digits}{'0' * bool(_LIKE_THOUSANDS.fullmatch(digits))}{unit}"  # 1.2340 cannot be read as 1,234
    text = f"{sign}{prefix}{digits}{suffix}"
    if form.most_decimals is not None:
        shown = exact.scaleb(-3 * form.thousands).quantize(Decimal(1).scaleb(-form.most_decimals), context=_ROUNDING)
        if shown != exact:
            text = f"{sign}{digits}{unit}" if form.thousands else text
            text += f" (shown as {sign * bool(shown)}{prefix}{_digits(shown, form.fewest_decimals)}{suffix})"
    return text, value


def _digits(number: Decimal, fewest_decimals: int) -> str:
    if number and abs(number.adjusted()) > _WIDEST:
        return f"{number.normalize():E}"
    whole, _, fraction = f"{number:f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(fewest_decimals, '0')}".removesuffix(".")


@lru_cache(maxsize=256)
def _unit(text: str) -> str:
    """The percent sign or the currency among a format's text, as it follows a number."""
    if "%" in text:
        return "%"
    if found := re.search(r"\b[A-Z]{3}\b", text):
        return f" {found[0]}"
    signs = (re.search(rf"[A-Z]{{0,2}}{re.escape(one)}", text) for one in text if unicodedata.category(one) == "Sc")
    return next((f" {sign[0]}" for sign in signs if sign), "")
