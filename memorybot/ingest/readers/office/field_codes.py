"""Reads the fields of Word and Rich Text that are drawn from their code, and have no text as their result."""

import re

from memorybot.ingest.notation import fraction, root, subscript, superscript
from memorybot.ingest.readers.office.symbols import from_font

_LONGEST_CODE = 2_000
_SYMBOL = re.compile(r'SYMBOL +(\d{1,5}|0x[0-9a-f]{1,4})\b(?:.*?\\f +"([^"]*)")?', re.IGNORECASE)
_FORMATTING = re.compile(r'\\\* *(?:"[^"]*"|\w+) *')
_TOKEN = re.compile(r"((?:\\[lr]?[bc]c\\.|\\[a-z]+ ?-?\d* ?)+)\(|\\([(),;\\])|(.)", re.IGNORECASE | re.DOTALL)


def symbol(code: str, font: str) -> str:
    """Return the character of a SYMBOL field, or "" for any other field. `font` is that of the text around it."""
    if not (found := _SYMBOL.match(code.strip()[:_LONGEST_CODE])):
        return ""
    return from_font(chr(int(found[1], 16 if "x" in found[1].lower() else 10)), found[2] or font)


def old_equation(code: str) -> str:
    r"""Write an EQ field, such as `EQ \f(1,2)` for a half, or return "" for any other field."""
    name, _, rest = code.strip()[:_LONGEST_CODE].partition(" ")
    if name.upper() != "EQ":
        return ""
    separator = ";" if ";" in rest.replace("\\;", "") else ","  # it is a semicolon where the comma is decimal
    calls = [("", [""])]  # those that are open, each with its switches and its arguments so far
    for switches, escaped, character in _TOKEN.findall(_FORMATTING.sub("", rest)):
        if switches or character == "(":
            calls.append((switches.lower(), [""]))
        elif character == ")" and len(calls) > 1:
            text = _spelled(*calls.pop())
            calls[-1][1][-1] += text
        elif character == separator and calls[-1][0]:
            calls[-1][1].append("")
        else:
            calls[-1][1][-1] += escaped or character
    return "".join(separator.join(arguments) for _, arguments in calls).strip()


def _spelled(switches: str, arguments: list[str]) -> str:
    match re.findall("[a-z]+", switches), arguments:
        case ["f"], [above, below]:
            return f" {fraction(above, below)} "
        case ["r"], [*degree, radicand]:
            return root(radicand, "".join(degree))
        case ["s", "up" | "do" as direction, *_], [text]:
            return superscript(text) if direction == "up" else subscript(text)
        case ["s"], [above, below]:
            return subscript(below) + superscript(above)
        case ["i", *options], [below, above, term]:
            sign = "∑" if "su" in options else "∏" if "pr" in options else "∫"
            return f"{sign}{subscript(below)}{superscript(above)} {term}"
        case ["o", *_], _:  # printed over each other, as a reading aid is above its word
            return "".join(text for text in arguments if not text.startswith("^"))
    return f"({', '.join(arguments)})"
