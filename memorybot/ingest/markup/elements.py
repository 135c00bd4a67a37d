"""What kind of thing an HTML element is, and whether a browser shows it."""

import re
from collections.abc import Iterator

from bs4 import Tag
from bs4.element import NavigableString, PageElement, PreformattedString

LEVELS = {f"h{level}": level for level in range(1, 7)}
CONTAINERS = set("article aside body div footer form header main nav ol section table ul".split())
BLOCKS = {*CONTAINERS, *LEVELS, *"address blockquote caption center dd details dialog dl dt fieldset".split()}
BLOCKS |= set("figcaption figure hr legend li menu p pre summary td th tr".split())
_NOT_TEXT = set("audio canvas datalist iframe noscript rp rt script style template title video".split())
_KIND_OF_ROLE = dict.fromkeys(["table", "grid"], "table") | dict.fromkeys(["cell", "gridcell"], "td")
_KIND_OF_ROLE |= dict.fromkeys(["columnheader", "rowheader"], "th") | {"row": "tr"}
_HIDING_STYLE = re.compile(r"(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_PERMALINK_MARKS = {"¶", "#", "§", "🔗", "\uf0c1"}


def kind(tag: Tag) -> str:
    """An element's name without any prefix, or that of the part of a table whose role it has."""
    return _KIND_OF_ROLE.get(attribute(tag, "role")) or tag.name.rpartition(":")[2]


def attribute(tag: Tag, name: str) -> str:
    value = tag.attrs.get(name, "")
    return value if isinstance(value, str) else " ".join(value)


def integer(tag: Tag, name: str, default: int) -> int:
    digits = re.match(r"\s*([-+]?[0-9]{1,9})", attribute(tag, name))
    return int(digits[1]) if digits else default


def is_text(node: PageElement) -> bool:
    """Whether a node is a string, and no comment or the like."""
    return isinstance(node, NavigableString) and not isinstance(node, PreformattedString)


def only_child(tag: Tag) -> Tag | None:
    """The one element that an element holds, if there is nothing beside it."""
    children = (one for one in tag.contents if isinstance(one, Tag) or (is_text(one) and str(one).strip()))
    first = next(children, None)
    return first if isinstance(first, Tag) and next(children, None) is None else None


def within(tag: Tag) -> Iterator[PageElement]:
    """Yield what an element shows, in order. Unlike `descendants`, it costs nothing for what is not asked for."""
    pending = [iter(tag.contents)]
    while pending:
        node = next(pending[-1], None)
        if node is None:
            pending.pop()
        elif is_text(node):
            yield node
        elif isinstance(node, Tag) and not is_excluded(node):
            yield node
            pending.append(iter(node.contents))


def is_excluded(tag: Tag, is_selected: bool = False) -> bool:
    """Whether to skip an element and its contents: it is hidden, navigation or not text."""
    if tag.name in ("html", "body"):  # some pages hide everything until a script has run
        return False
    if tag.name == "script" and attribute(tag, "type").startswith("math/"):
        return False
    if tag.name in _NOT_TEXT:
        return True
    if _HIDING_STYLE.search(attribute(tag, "style")):
        child = only_child(tag)
        return not (child and kind(child) == "math")  # kept for screen readers, beside a picture of it
    if tag.get("hidden", "until-found") != "until-found":  # that value only folds text away
        return True
    if tag.name == "nav" or tag.get("role") in ("navigation", "search"):
        return not is_selected
    # Icons and doubled formulas. On a block it may only mean that a pop-up was open when the page was saved.
    if tag.get("aria-hidden") == "true" and tag.name not in BLOCKS:
        return True
    return tag.name == "a" and "#" in attribute(tag, "href") and tag.get_text(strip=True) in _PERMALINK_MARKS
