"""The text of elements that a browser draws itself: formulas, pictures and form controls."""

import re
from xml.etree.ElementTree import Element, SubElement

from bs4 import Tag

from memorybot.ingest.markup.elements import attribute, is_text, kind
from memorybot.ingest.markup.parsing import parse_text
from memorybot.ingest.mathml import formula
from memorybot.text import one_line

_MATHJAX_OUTPUT = re.compile(r"MathJax-Element-\d+-Frame")
_FORMULA_CLASS = re.compile(r"(?<![a-z])(math|latex|tex|equation|formula)", re.IGNORECASE)
_FILE_NAME = re.compile(r"\S+\.(png|jpe?g|gif|svg|webp|bmp|tiff?)", re.IGNORECASE)
_NOT_VALUES = {"hidden", "password", "submit", "reset", "button", "file"}
_TICKS = {"true": " ☒ ", "false": " ☐ "}


def replacement(tag: Tag, is_label: bool) -> str | None:
    """The text that stands for an element and all within it, or None if it is an ordinary one.

    `is_label` is for a heading, a link or a cell, where a picture stands for its words and is not marked as one.
    """
    if _MATHJAX_OUTPUT.fullmatch(attribute(tag, "id")) or "MathJax_Preview" in attribute(tag, "class"):
        return ""  # the script after it has the source
    match kind(tag):
        case "math":
            return formula(_as_element(tag))
        case "script" if "mml" in attribute(tag, "type"):
            math = parse_text(tag.string or "").find("math")
            return formula(_as_element(math)) if math else ""
        case "script":
            return one_line(tag.string or "")
        case "switch" if math := tag.find(
            lambda inner: kind(inner) == "math"
        ):  # EPUB's, with a picture to fall back on
            return formula(_as_element(math))
        case "img":
            return _picture(tag, attribute(tag, "alt") or attribute(tag, "aria-label"), is_label)
        case "svg":
            captions = (one.get_text() for one in tag.find_all(["title", "desc"], recursive=False))
            return _picture(tag, attribute(tag, "aria-label") or " ".join(captions), is_label)
        case "input":
            return _input(tag)
        case "select":
            return f" {', '.join(one.get_text() or attribute(one, 'label') for one in _chosen(tag))} "
        case "meter" | "progress" if tag.has_attr("value") and not tag.get_text(strip=True):
            return f" {attribute(tag, 'value')}/{attribute(tag, 'max') or 1} "
    if not tag.contents and (tag.get("role") == "img" or is_label):  # an icon
        return _picture(tag, attribute(tag, "aria-label"), is_label) or None
    return None


def tick(tag: Tag) -> str:
    """The tick of a box that a page draws itself, to stand before its contents."""
    return _TICKS.get(attribute(tag, "aria-checked"), "")


def _picture(tag: Tag, description: str, is_label: bool) -> str:
    description = one_line(description)
    if not description or _FILE_NAME.fullmatch(description):
        return ""
    if len(description) <= 2 and not description.isdigit():  # an emoji, or a chapter's large first letter
        return description
    classes = " ".join(attribute(one, "class") for one in (tag, tag.parent) if one)
    return f" {description} " if is_label or _FORMULA_CLASS.search(classes) else f" [Image: {description}] "


def _input(tag: Tag) -> str:
    type = attribute(tag, "type").lower()
    if type in ("checkbox", "radio"):
        return _TICKS["true" if tag.has_attr("checked") else "false"]
    return " " if type in _NOT_VALUES else f" {attribute(tag, 'alt' if type == 'image' else 'value')} "


def _chosen(select: Tag) -> list[Tag]:
    """The options that are selected. A drop-down list with none shows its first."""
    options = select.find_all("option")
    selected = [option for option in options if option.has_attr("selected")]
    return selected if select.has_attr("multiple") else selected[-1:] or options[:1]


def _as_element(math: Tag) -> Element:
    root = Element("math", {"alttext": attribute(math, "alttext")})
    pending = [(math, root)]
    while pending:
        tag, element = pending.pop()
        element.text = "".join(str(child) for child in tag.contents if is_text(child))
        for child in tag.contents:
            if isinstance(child, Tag):
                attributes = {name: attribute(child, name) for name in child.attrs}
                pending.append((child, SubElement(element, child.name, attributes)))
    return root
