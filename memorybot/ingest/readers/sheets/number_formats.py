"""Parses Excel's number formats, such as `#,##0.00 "€";[Red]-#,##0.00 "€"`, as far as they bear on meaning."""

import operator
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

_LONGEST = 255  # characters, as in Excel
_TOKEN = re.compile(r'"[^"]*"|\[[^]]*\]|[\\_*].|General|AM/PM|A/P|E[-+]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_ELAPSED = re.compile(r"\[(?:h+|m+|s+)\]")
DIGITS = ("0", "#", "?")

# The formats that a file names only by number. Their spelling depends on the country, but their meaning does not.
BUILT_IN = {
    **dict.fromkeys([1, 3, 5, 6, 37, 38, 41, 42, 59, 61], "0"),
    **dict.fromkeys([2, 4, 7, 8, 39, 40, 43, 44, 60, 62], "0.00"),
    **dict.fromkeys([9, 67], "0%"),
    **dict.fromkeys([10, 68], "0.00%"),
    **dict.fromkeys([14, 15, 16, *range(27, 32), *range(34, 37), *range(50, 59), 71, 72, 73, 81], "y-m-d"),
    **dict.fromkeys([17, 74], "mmm-y"),
    **dict.fromkeys([18, 20, 32, 75], "h:mm"),
    **dict.fromkeys([19, 21, 33, 45, 47, 76, 78, 80], "h:mm:ss"),
    **dict.fromkeys([22, 77], "y-m-d h:mm"),
    **dict.fromkeys([46, 79], "[h]:mm:ss"),
}


class NumberFormat(NamedTuple):
    """One of a format code's parts, which semicolons divide."""

    kind: Literal["number", "code", "label", "day", "month", "moment", "time", "duration"] = "number"
    prefix: str = ""  # all the text of a label
    suffix: str = ""
    mask: tuple[str, ...] = ()  # a code's places for digits, and the text between them
    fewest_decimals: int = 0
    most_decimals: int | None = None  # None if it does not round to decimals
    is_percent: bool = False
    thousands: int = 0  # how often it divides by 1,000
    has_seconds: bool = False
    condition: tuple[str, float] | None = None


def format_for(number: float, code: str) -> NumberFormat:
    """Choose the part of a format code that shows this number."""
    parts = _parse(code)
    if len(parts) == 1:
        return parts[0]
    defaults = [(">" if len(parts) > 2 else ">=", 0.0), ("<", 0.0)]
    for part, default in zip(parts[:-1], defaults, strict=False):
        comparison, bound = part.condition or default
        if _COMPARISONS[comparison](number, bound):
            return part
    return parts[-1]


@lru_cache(maxsize=1024)
def _parse(code: str) -> list[NumberFormat]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:_LONGEST]):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    return [_parse_part(tokens) for tokens in parts[:3] if "@" not in tokens] or [NumberFormat()]


def _parse_part(tokens: Sequence[str]) -> NumberFormat:
    condition = next(((found[1], float(found[2])) for found in map(_CONDITION.fullmatch, tokens) if found), None)
    return (_parse_date(tokens) or _parse_number(tokens))._replace(condition=condition)


def _parse_date(tokens: Sequence[str]) -> NumberFormat | None:
    letters = {token.lower() for token in tokens}
    has_day, has_time, has_seconds = bool(letters & {"d", "y"}), bool(letters & {"h", "s"}), "s" in letters
    if any(map(_ELAPSED.fullmatch, letters)):
        return NumberFormat("duration", has_seconds=has_seconds)
    if has_time:
        return NumberFormat("moment" if has_day else "time", has_seconds=has_seconds)
    if has_day or ("m" in letters and letters.isdisjoint([*DIGITS, "general"])):
        return NumberFormat("day" if "d" in letters else "month")
    return None


def _parse_number(tokens: Sequence[str]) -> NumberFormat:
    places = [at for at, token in enumerate(tokens) if token in DIGITS or token.lower() == "general"]
    if not places:
        return NumberFormat("label", _literal(tokens).strip())
    start, end = places[0] - (tokens[: places[0]][-1:] == ["."]), places[-1] + 1
    digits, after = tokens[start:end], tokens[end:]
    thousands = next((at for at, token in enumerate(after) if token != ","), len(after))
    thousands += len(re.findall(r",(?=,*\.)", "".join(digits)))
    suffix = _literal([token for token in after if token not in (",", ".")])
    plain = NumberFormat("number", _literal(tokens[:start]).lstrip(), suffix.rstrip(), is_percent="%" in tokens)
    if re.search(r"\?/|#/#", "".join(tokens)):  # a fraction, whose denominator may be spelled out
        return plain._replace(suffix=plain.suffix.lstrip("/123456789"))
    if any(token.lower() in ("general", "e+", "e-") for token in digits):
        return plain
    if "." not in digits and "," not in digits and not (plain.is_percent or thousands):
        mask = tuple(token if token in DIGITS else _literal([token]) for token in digits)
        is_padded = digits[0] == "0" and len(places) > 1
        if is_padded or "".join(mask).strip("0#? ,.'’") or re.search(r"\w-$", plain.prefix):
            return plain._replace(kind="code", mask=mask)
    decimals = [token for token in digits[digits.index(".") :] if token in DIGITS] if "." in digits else []
    return plain._replace(fewest_decimals=decimals.count("0"), most_decimals=len(decimals), thousands=thousands)


def _literal(tokens: Sequence[str]) -> str:
    """The text that tokens show. Colours, conditions and padding show none."""
    texts = []
    for token in tokens:
        if token.startswith("[$"):  # a currency, then a country
            texts.append(token[2:-1].partition("-")[0])
        elif token[0] not in "[_*":
            texts.append(token.strip('"') if token[0] == '"' else token[-1])
    return "".join(texts)
