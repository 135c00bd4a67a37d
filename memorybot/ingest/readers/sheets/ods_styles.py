"""Turns the cell styles of an OpenDocument spreadsheet into Excel's terms, so that both are spelled alike."""

import math

from memorybot.ingest.readers.office.elements import Element, attribute, find, find_all, integer, text_of
from memorybot.ingest.readers.office.odf.styles import Styles
from memorybot.ingest.readers.sheets.cells import Style

LOCAL_CURRENCY = "¤"  # in a format code, for the currency of the writer's country

_NUMBER = "{urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0}"
_CODES = {
    "day": "d",
    "day-of-week": "d",
    "month": "m",
    "year": "y",
    "hours": "h",
    "minutes": "m",
    "seconds": "s",
    "text-content": "@",
    "fraction": "General",
    "scientific-number": "General",
}
_MOST_DIGITS = 30


class CellStyles:
    def __init__(self, styles: Styles, *roots: Element) -> None:
        self._styles = styles
        named = [(attribute(one, "style:name"), one) for root in roots for one in find_all(root, "*/*[@style:name]")]
        self._cells = {name: one for name, one in named if attribute(one, "style:family") == "table-cell"}
        self._numbers = {name: one for name, one in named if one.tag.startswith(_NUMBER)}
        self._hidden_sheets = {
            name for name, one in named if attribute(find(one, "style:table-properties"), "table:display") == "false"
        }
        self._known: dict[str, Style] = {}

    def hides(self, table: Element) -> bool:
        return attribute(table, "table:style-name") in self._hidden_sheets

    def style(self, name: str) -> Style:
        if name not in self._known:
            chain = [self._cells.get(base) for base in self._styles.chain("table-cell", name)]
            number = next(filter(None, (attribute(one, "style:data-style-name") for one in chain)), "")
            weights = (attribute(find(one, "style:text-properties"), "fo:font-weight") for one in chain)
            is_bold = next(filter(None, weights), "") in ("bold", "600", "700", "800", "900")
            line = self._styles.settings("table-cell", name).get("text-line-through-style", "none")
            self._known[name] = Style(self._format_code(self._numbers.get(number)), is_bold, line != "none")
        return self._known[name]

    def _format_code(self, style: Element) -> str:
        """A number style's code, after those of the styles that it chooses on a condition."""
        parts = [
            f"[{attribute(one, 'style:condition').removeprefix('value()').replace('!=', '<>')}]"
            + _part(self._numbers.get(attribute(one, "style:apply-style-name")))
            for one in find_all(style, "style:map")
        ]
        return ";".join([*parts, _part(style)])


def _part(style: Element) -> str:
    if style is None:
        return "General"
    codes = []
    for child in style:
        name = str(child.tag).removeprefix(_NUMBER)
        if name in ("text", "currency-symbol"):
            text = _quoted(text_of(child) or LOCAL_CURRENCY * (name != "text"))
            codes.append(text.replace("%", '"%"') if style.tag.endswith("percentage-style") else text)
        else:
            codes.append(_digits(child) if name == "number" else _CODES.get(name, ""))
    return "".join(codes)


def _digits(number: Element) -> str:
    def setting(name: str, default: int = 0) -> int:
        found = (value for key, value in number.items() if key.endswith(f"}}{name}"))
        return integer(next(found, ""), default)

    whole, most = min(setting("min-integer-digits"), _MOST_DIGITS), min(setting("decimal-places", -1), _MOST_DIGITS)
    if most < 0 and whole <= 1:
        return "General"
    texts = {integer(one.get(f"{_NUMBER}position", "")): text_of(one) for one in number}
    places = range(min(max(whole - 1, *texts, 0), _MOST_DIGITS), -1, -1)
    code = "".join(("0" if at < whole else "#") + (_quoted(texts[at]) if at in texts else "") for at in places)
    fewest = min(setting("min-decimal-places", most), most)
    decimals = f".{'0' * fewest}{'#' * (most - fewest)}" if most > 0 else ""
    return code + decimals + "," * round(math.log(max(setting("display-factor"), 1), 1_000))


def _quoted(text: str) -> str:
    return '"' + text.replace('"', "”") + '"'
