"""Spells raised, lowered and stacked text on one line, in the same way for every format."""

import re

_NUMBER = r"\d+(?:[.,]\d+)*"
_TERM = re.compile(rf"{_NUMBER}|\S")
_SCRIPT = re.compile(rf"[-+]?(?:{_NUMBER}|\S)|\d+[-+]")  # the last is an ion's charge
_LEADING_DASH = re.compile(r"^[‐‑‒–—−]")


def superscript(text: str) -> str:
    """Spell an exponent, to follow its base: ^6, ^-3 or ^(n+1)."""
    return _script("^", text)


def subscript(text: str) -> str:
    """Spell an index, to follow its base: _2 or _(i+1)."""
    return _script("_", text)


def scripted(text: str, script: str, before: str, after: str) -> str:
    """Spell the text of a "super" or "sub" script in prose, where it stands between two characters."""
    if (not any(map(str.isalnum, text)) and text not in "+-−") or (text[0], text[-1]) == ("[", "]"):
        return text  # such as ®, an asterisk or a reference
    if script == "sub":
        if before.isalpha() and text.isdigit() and not after.isdigit():
            return text  # H2O and CO2, as people type them in a search
        spelled = subscript(text)
    elif before.isdigit() and text.isalpha() and (len(text) > 1 or text in "ºª"):
        return text  # an ordinal's ending
    else:
        spelled = superscript(text)
    return spelled + " " * (after.isalnum() and spelled[-1].isalnum())


def fraction(numerator: str, denominator: str) -> str:
    """Spell a fraction: 1/2 or (a+b)/c."""
    above = numerator.strip()
    return f"{above if above.isalpha() else grouped(above)}/{grouped(denominator)}"


def root(radicand: str, degree: str = "") -> str:
    """Spell a root: √(50), or (8)^(1/3) if it has another degree."""
    if degree.strip() in ("", "2"):
        return f"√({radicand.strip()})"
    return f"({radicand.strip()})^({fraction('1', degree)})"


def grouped(text: str) -> str:
    """Put text in parentheses, unless it is one number, one symbol or in brackets already."""
    text = text.strip()
    return text if _TERM.fullmatch(text) or _is_bracketed(text) else f"({text})"


def _script(mark: str, text: str) -> str:
    text = _LEADING_DASH.sub("-", text.strip())  # typesetters use any dash for a minus
    return text and mark + (text if _SCRIPT.fullmatch(text) else grouped(text))


def _is_bracketed(text: str) -> bool:
    """Whether one pair of brackets holds all of the text, which is not so in (a)(b)."""
    depth = 0
    for place, character in enumerate(text, 1):
        depth += (character in "([{") - (character in ")]}")
        if depth <= 0:
            return place == len(text) > 1
    return False
