"""Finds the formatting that OpenDocument's styles give to text."""

from dataclasses import dataclass

from memorybot.ingest.readers.office.elements import Element, attribute, find_all, integer
from memorybot.ingest.readers.office.runs import Script

_LONGEST_CHAIN = 20
_RAISED = 15  # in percent of the font's height; less only adjusts a line
_KEPT = {"text-position", "text-line-through-style", "display", "font-name", "visibility", "list-style-name"}


@dataclass(frozen=True)
class Format:
    is_hidden: bool = False
    is_struck: bool = False
    script: Script = ""
    font: str = ""


class Styles:
    """The styles of a file's parts. A later part's automatic styles replace those of an earlier one."""

    def __init__(self, *roots: Element) -> None:
        def named(path: str) -> list[tuple[str, Element]]:
            return [(attribute(one, "style:name"), one) for root in roots for one in find_all(root, path)]

        self._styles = {(attribute(one, "style:family"), name): one for name, one in named("*/style:style")}
        self._fonts = {name: attribute(one, "svg:font-family").strip("'\"") for name, one in named("*/style:font-face")}
        self._settings: dict[tuple[str, str], dict[str, str]] = {}
        self.lists = dict(named("*/text:list-style") + named("*/text:outline-style"))
        self.outline = next((name for name, _ in named("*/text:outline-style")), None)

    def settings(self, family: str, name: str) -> dict[str, str]:
        """Return what a style sets or inherits, by the attribute's name without its prefix."""
        if (family, name) not in self._settings:
            found = self._settings[family, name] = {}
            for base in reversed(self.chain(family, name)):
                style = self._styles.get((family, base))
                for owner in [] if style is None else [style, *style]:
                    found |= {short: value for key, value in owner.items() if (short := key.split("}")[-1]) in _KEPT}
        return self._settings[family, name]

    def chain(self, family: str, name: str) -> list[str]:
        """Return the names of a style and of its ancestors, the nearest first."""
        names: list[str] = []
        while name and name not in names and len(names) < _LONGEST_CHAIN:
            names.append(name)
            name = attribute(self._styles.get((family, name)), "style:parent-style-name")
        return names

    def format(self, family: str, element: Element, outer: Format) -> Format:
        """Return the format of a paragraph or a span that lies in text of the format `outer`."""
        found = self.settings(family, attribute(element, "text:style-name"))
        position, line, font = (found.get(key) for key in ("text-position", "text-line-through-style", "font-name"))
        return Format(
            found["display"] == "none" if "display" in found else outer.is_hidden,
            outer.is_struck if line is None else line != "none",
            outer.script if position is None else _script(position),
            outer.font if font is None else self._fonts.get(font, font),
        )


def _script(position: str) -> Script:
    if position.startswith("super") or integer(position) >= _RAISED:
        return "super"
    is_small = 0 < integer(position.partition(" ")[2]) < 100  # a subscript is often lowered by only 8%
    return "sub" if position.startswith("sub") or integer(position) <= (-1 if is_small else -_RAISED) else ""
