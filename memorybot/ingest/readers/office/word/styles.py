"""Finds the formatting that applies to Word's paragraphs and runs: their own, or else that of their styles."""

from dataclasses import dataclass

from memorybot.ingest.readers.office.elements import Element, attribute, find, find_all, integer, name_of
from memorybot.ingest.readers.office.prose import BODY_LEVEL, TITLE_LEVEL, named_level
from memorybot.ingest.readers.office.runs import Script

_LONGEST_CHAIN = 20
_RAISED = 5  # in half points; less only adjusts a line
_RUN_PROPERTIES = {"w:vanish", "w:strike", "w:dstrike", "w:vertAlign", "w:position", "w:rFonts", "w:rStyle"}
_BODY_OUTLINE = 9


@dataclass(frozen=True)
class Format:
    is_hidden: bool
    is_struck: bool
    script: Script
    font: str


def value(element: Element, path: str) -> str:
    """Return the `w:val` of the descendant at this path, or "" if there is none."""
    return attribute(find(element, path), "w:val")


def is_on(switch: Element) -> bool:
    """Whether an on/off property is present and not turned off."""
    return switch is not None and attribute(switch, "w:val") not in ("0", "false", "off")


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {attribute(style, "w:styleId"): style for style in find_all(root, "w:style")}
        defaults = (key for key, style in self._styles.items() if _is_default_for_paragraphs(style))
        self.default = next(defaults, "")  # the style of a paragraph that names none
        self._inherited: dict[str, dict[str, Element]] = {}
        self._levels: dict[str, int] = {}

    def chain(self, style_id: str) -> dict[str, Element]:
        """Return a style and those that it is based on, by id, the nearest first. A missing one is None."""
        chain: dict[str, Element] = {}
        while style_id and style_id not in chain and len(chain) < _LONGEST_CHAIN:
            chain[style_id] = self._styles.get(style_id)
            style_id = value(chain[style_id], "w:basedOn")
        return chain

    def format(self, run: Element, paragraph_style: str) -> Format:
        own = _run_properties(run)
        run_style = attribute(own.get("w:rStyle"), "w:val")
        found = self._style_properties(paragraph_style) | self._style_properties(run_style) | own
        alignment, position = (attribute(found.get(name), "w:val") for name in ("w:vertAlign", "w:position"))
        script: Script = ""
        if alignment == "superscript" or (alignment != "subscript" and integer(position) >= _RAISED):
            script = "super"
        elif alignment == "subscript" or integer(position) <= -_RAISED:
            script = "sub"
        is_struck = is_on(found.get("w:strike")) or is_on(found.get("w:dstrike"))
        return Format(is_on(found.get("w:vanish")), is_struck, script, attribute(found.get("w:rFonts"), "w:ascii"))

    def _style_properties(self, style_id: str) -> dict[str, Element]:
        if style_id not in self._inherited:
            styles = reversed(self.chain(style_id).values())
            self._inherited[style_id] = {name: one for style in styles for name, one in _run_properties(style).items()}
        return self._inherited[style_id]

    def heading_level(self, properties: Element, style_id: str) -> int:
        """Return a paragraph's outline level: its own, else its style's, else that of the nearest base style."""
        if own := value(properties, "w:outlineLvl"):
            return _level(own)
        if style_id not in self._levels:
            self._levels[style_id] = self._style_level(style_id)
        return self._levels[style_id]

    def _style_level(self, style_id: str) -> int:
        for base_id, style in self.chain(style_id).items():
            level = named_level(value(style, "w:name") or base_id)
            if level == TITLE_LEVEL and base_id != style_id:
                break  # subtitle, author and date are often based on the title
            if level is not None:
                return level
            if outline := value(style, "w:pPr/w:outlineLvl"):
                return _level(outline)
        return BODY_LEVEL


def _is_default_for_paragraphs(style: Element) -> bool:
    return attribute(style, "w:type") == "paragraph" and attribute(style, "w:default") in ("1", "true", "on")


def _run_properties(owner: Element) -> dict[str, Element]:
    return {name_of(one): one for one in find_all(owner, "w:rPr/*") if name_of(one) in _RUN_PROPERTIES}


def _level(outline: str) -> int:
    return integer(outline) + 1 if 0 <= integer(outline) < _BODY_OUTLINE else BODY_LEVEL
