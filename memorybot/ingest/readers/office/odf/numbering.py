"""Works out the numbers and bullets that stand before OpenDocument's list items and headings."""

import re
from dataclasses import dataclass

from memorybot.ingest.counters import DEEPEST_LEVEL, Counter, Level
from memorybot.ingest.readers.office.elements import Element, attribute, find, find_all, integer, name_of
from memorybot.ingest.readers.office.odf.styles import Styles
from memorybot.ingest.readers.office.symbols import bullet


@dataclass
class Item:
    """An item of a list. Only its first paragraph has a label."""

    style: str
    counter: Counter
    depth: int
    start: int | None = None
    is_labelled: bool = True


class Numbering:
    def __init__(self, styles: Styles) -> None:
        self._styles = styles
        self._levels: dict[str, dict[int, Level]] = {}
        self._by_id: dict[str, Counter] = {}
        self._last_of_style: dict[str, Counter] = {}
        self._outline = Counter()

    def items(self, element: Element, outer: Item | None) -> list[tuple[Element, Item]]:
        """Return the items of a `text:list`, which lies in the item `outer` or in none."""
        style = attribute(element, "text:style-name") or (outer.style if outer else "")
        counter, depth = (outer.counter, outer.depth + 1) if outer else (self._counter(element, style), 0)
        if outer and attribute(element, "text:continue-numbering") != "true" and not outer.is_labelled:
            counter.reached.pop(depth, None)
        items = []
        for child in element:
            own_style = attribute(child, "text:style-override") or style
            items.append((child, Item(own_style, counter, depth, _start(child), name_of(child) == "text:list-item")))
        return items

    def numbered_paragraph(self, element: Element) -> Item:
        counter = self._by_id.setdefault(attribute(element, "text:list-id"), Counter())
        depth = integer(attribute(element, "text:level"), 1) - 1
        return Item(attribute(element, "text:style-name"), counter, depth, _start(element))

    def label(self, paragraph: Element, item: Item | None) -> str:
        """Count a paragraph or a heading, and return its label."""
        style = self._styles.settings("paragraph", attribute(paragraph, "text:style-name")).get("list-style-name")
        if item:
            is_labelled, item.is_labelled = item.is_labelled, False
            levels = self._levels_of(item.style or style or "")
            return item.counter.label(levels, item.depth, item.start) if is_labelled else ""
        is_numbered = name_of(paragraph) == "text:h" and attribute(paragraph, "text:is-list-header") != "true"
        if not is_numbered or self._styles.outline is None or style not in (None, self._styles.outline):
            return ""
        levels, depth = (
            self._levels_of(self._styles.outline),
            integer(attribute(paragraph, "text:outline-level"), 1) - 1,
        )
        if attribute(paragraph, "text:restart-numbering") == "true":
            self._outline.reached.pop(depth, None)
        return self._outline.label(levels, depth, _start(paragraph))

    def _counter(self, element: Element, style: str) -> Counter:
        """Return the counter of an outermost list: a new one, unless it continues another list."""
        counter = self._by_id.get(attribute(element, "text:continue-list"))
        if counter is None and attribute(element, "text:continue-numbering") == "true":
            counter = self._last_of_style.get(style)
        counter = self._outline if style == self._styles.outline else counter or Counter()
        self._last_of_style[style] = counter
        if list_id := attribute(element, "xml:id"):
            self._by_id[list_id] = counter
        return counter

    def _levels_of(self, style: str) -> dict[int, Level]:
        if style not in self._levels:
            found = {
                integer(attribute(one, "text:level")) - 1: one for one in find_all(self._styles.lists.get(style), "*")
            }
            self._levels[style] = {
                depth: _level(found, depth) if found else Level("-", "")
                for depth in range(DEEPEST_LEVEL + 1)
                if depth in found or not found
            }
        return self._levels[style]


def _start(element: Element) -> int | None:
    start = attribute(element, "text:start-value")
    return integer(start) if start else None


def _level(levels: dict[int, Element], depth: int) -> Level:
    level = levels[depth]
    if name_of(level) not in ("text:list-level-style-number", "text:outline-level-style"):
        font = find(level, "style:text-properties")
        name = attribute(font, "style:font-name") or attribute(font, "fo:font-family").strip("'")
        return Level(bullet(attribute(level, "text:bullet-char"), name), "")
    template = re.sub(r"%(\d)%", r"%\1", attribute(level, "loext:num-list-format"))
    if not template:
        first = max(depth + 1 - integer(attribute(level, "text:display-levels"), 1), 0)
        shown = [other for other in range(first, depth + 1) if attribute(levels.get(other), "style:num-format")]
        numbers = ".".join(f"%{other + 1}" for other in shown)
        template = attribute(level, "style:num-prefix") + numbers + attribute(level, "style:num-suffix")
    return Level(
        template,
        attribute(level, "style:num-format").partition(",")[0],  # a longer name is its first numbers: "01, 02, 03, ..."
        integer(attribute(level, "text:start-value"), 1),
        attribute(level, "loext:is-legal") == "true",
        repeats_letters=attribute(level, "style:num-letter-sync") == "true",
    )
