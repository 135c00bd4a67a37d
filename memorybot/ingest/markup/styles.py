"""Works out the few CSS properties that change what a text says: raising, striking, numbering and spacing."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import soupsieve
from bs4 import Tag

from memorybot.ingest.markup.elements import attribute

Style = Mapping[str, str]

# What browsers do, and the classes of common frameworks, whose style sheets are not at hand.
_DEFAULTS = """
sup, .sup, .superscript, .align-super { vertical-align: super }
sub, .subscript, .align-sub { vertical-align: sub }
del, s, strike, .line-through, .text-decoration-line-through, .strikethrough { text-decoration: line-through }
.block, .d-block { display: block }
"""
_PROPERTIES = "vertical-align|font-variant-position|position|top|bottom|text-decoration|list-style|content"
_PROPERTIES += "|display|gap|flex-direction|justify-content"
_DECLARATION = re.compile(rf"(?:^|;)\s*({_PROPERTIES})(?:-line|-type)?\s*:([^;!]*)", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_BEFORE = re.compile(r"::?(?:before|marker)$")
_LAST_NAME = re.compile(r"(?:[.#]|(?<![^\s>+~]))[\w-]++(?=[^\s>+~.#]*+$)")
_LENGTH = re.compile(r"(-?)[0.]*[1-9]")
_LONGEST_SELECTOR = 200
_MOST_RULES = 20  # for one name, since each is tried on each element of that name


class _Rule(NamedTuple):
    rank: tuple[int, ...]  # of two rules, the higher wins
    selector: str  # empty if the name that it is filed under says it all
    style: Style


class Styles:
    """The rules of a page's style sheets, by the tag, class or id that an element needs to match them."""

    def __init__(self, sheets: Iterable[str]) -> None:
        self._rules: dict[str, deque[_Rule]] = defaultdict(lambda: deque(maxlen=_MOST_RULES))
        for number, rule in enumerate(_COMMENT.sub("", "\n".join([_DEFAULTS, *sheets])).split("}")):
            selectors, _, declarations = rule.rpartition("{")
            if style := _declared(declarations):
                for selector in re.split("[{;]", selectors)[-1].split(","):
                    self._add(selector.strip(), style, number)

    def of(self, tag: Tag) -> Style:
        """An element's own properties, without those that it inherits."""
        names = [tag.name, f"#{attribute(tag, 'id')}", *(f".{name}" for name in attribute(tag, "class").split())]
        style: dict[str, str] = {}
        for rule in sorted((rule for name in names for rule in self._rules.get(name, ())), key=lambda rule: rule.rank):
            if not rule.selector or _matches(rule.selector, tag):
                style |= rule.style
        return {**style, **_declared(attribute(tag, "style"))} if "style" in tag.attrs else style

    def _add(self, selector: str, style: Style, number: int) -> None:
        if len(selector) > _LONGEST_SELECTOR:
            return
        selector, is_before = _BEFORE.subn("", selector)
        if is_before:
            style = {"content": style["content"]} if "content" in style else {}
        if style and (name := _LAST_NAME.search(selector)):
            key = name[0] if name[0][0] in ".#" else name[0].lower()
            rank = selector.count("#"), selector.count("."), number
            self._rules[key].append(_Rule(rank, "" if name[0] == selector else selector, style))


def is_struck(style: Style) -> bool:
    return "line-through" in style.get("text-decoration", "")


def is_block(style: Style) -> bool:
    """Whether an element has a line or a cell of its own."""
    return style.get("display", "").startswith(("block", "flex", "grid", "list-item", "table"))


def parts_children(style: Style) -> bool:
    """Whether an element sets its children apart. Those of a plain flex row touch, as the parts of a price do."""
    display, gap = style.get("display", ""), style.get("gap", "0")
    is_spread = "column" in style.get("flex-direction", "") or "space" in style.get("justify-content", "")
    return "grid" in display or ("flex" in display and (is_spread or gap not in ("0", "0px")))


def script(style: Style) -> str:
    """Return "super" or "sub" if the style says that text is one, else ""."""
    values = style.get("vertical-align"), style.get("font-variant-position")
    return next((value for value in values if value in ("super", "sub")), "")


def shift(style: Style) -> str:
    """Return "super" or "sub" if text is moved off its line by a length or to the top, which may only align it."""
    align = style.get("vertical-align", "")
    if align in ("top", "text-top"):
        return "super"
    offsets = {"top": "-", "bottom": ""} if style.get("position") == "relative" else {}
    for name, upwards in {"vertical-align": "", **offsets}.items():
        if length := _LENGTH.match(style.get(name, "")):
            return "super" if length[1] == upwards else "sub"
    return ""


def _declared(declarations: str) -> Style:
    return {name.lower(): value.strip().lower() for name, value in _DECLARATION.findall(declarations)}


def _matches(selector: str, tag: Tag) -> bool:
    compiled = _compiled(selector)
    return compiled is not None and compiled.match(tag)


@lru_cache(1024)
def _compiled(selector: str) -> soupsieve.SoupSieve | None:
    with suppress(soupsieve.SelectorSyntaxError, NotImplementedError, ValueError):  # as a browser skips a bad rule
        return soupsieve.compile(selector)
    return None
