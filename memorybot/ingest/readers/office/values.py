"""Writes the numbers that are saved with a chart as its labels show them."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

_DAY_ZERO = datetime(1899, 12, 30)
_LITERALS = re.compile(r'"[^"]*"|\[[^]]*\]|[\\_*].')


def chart_value(value: str, format_code: str) -> str:
    """Write a date as a date and a share as a percentage. Without a format code, the value is text."""
    code = _LITERALS.sub("", format_code[:255]).lower()
    with suppress(ValueError, OverflowError):
        if re.search("[dy]|mmm", code):
            return (_DAY_ZERO + timedelta(float(value))).isoformat(" ", "minutes").removesuffix(" 00:00")
        if "%" in code:
            return f"{float(value) * 100:.13g}%"
        if code:
            return f"{float(value):.15g}"  # 4.4 is saved as 4.4000000000000004
    return value
