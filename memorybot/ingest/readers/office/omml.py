"""Reads an equation of Word or PowerPoint, by way of MathML, so that it is spelled as on a web page."""

import re
from collections.abc import Callable, Iterable
from xml.etree import ElementTree

from memorybot.ingest.mathml import formula
from memorybot.ingest.readers.office.elements import Element, attribute, find, find_all, name_of

MathML = ElementTree.Element
IsHidden = Callable[[Element], bool]

_TOKEN = re.compile(r"(\d+(?:[.,]\d+)*)|([^\W\d_]+)|(\s+)|(.)")
_LAYOUTS = {
    "m:sSup": ("msup", "e", "sup"),
    "m:sSub": ("msub", "e", "sub"),
    "m:sSubSup": ("msubsup", "e", "sub", "sup"),
    "m:rad": ("mroot", "e", "deg"),
    "m:limLow": ("munder", "e", "lim"),
    "m:limUpp": ("mover", "e", "lim"),
    "m:f": ("mfrac", "num", "den"),
}
_OVERLINES = str.maketrans("\u0305‾¯", "\u0304" * 3)
_OFF = ("0", "off", "false")


def equation(math: Element, is_hidden: IsHidden = lambda run: False) -> str:
    """Write an `oMath` element on one line. `is_hidden` says which of its runs to leave out."""
    return formula(_convert(math, is_hidden))


def _convert(element: Element, is_hidden: IsHidden) -> MathML:
    if element is None or name_of(element) in ("w:del", "w:moveFrom"):
        return _node("mrow", [])
    name = name_of(element)

    def part(child: str) -> MathML:
        return _convert(find(element, f"m:{child}"), is_hidden)

    def parts(child: str) -> list[MathML]:
        return [_convert(one, is_hidden) for one in find_all(element, f"m:{child}")]

    def setting(key: str, default: str) -> str:
        return attribute(find(element, f"{name}Pr/m:{key}"), "m:val", default)

    if name in _LAYOUTS:
        layout, *children = _LAYOUTS[name]
        node = _node(layout, map(part, children))
        if setting("type", "") == "noBar":
            node.set("linethickness", "0")
        return node
    match name:
        case "m:r" | "w:r":
            texts = (child.text or "" for child in element.iter() if name_of(child) in ("m:t", "w:t"))
            is_upright = setting("sty", "i") in ("p", "b") or find(element, "m:rPr/m:nor") is not None
            return _tokens("" if is_hidden(element) else "".join(texts), has_words=is_upright)
        case "m:nary":
            sign = _node("msubsup", [_tokens(setting("chr", "∫")), part("sub"), part("sup")])
            return _node("mrow", [sign, part("e")])
        case "m:d":
            node = _node("mfenced", parts("e"))
            node.attrib = {
                "open": setting("begChr", "("),
                "close": setting("endChr", ")"),
                "separators": setting("sepChr", "|"),
            }
            return node
        case "m:func":
            return _node("mrow", [_tokens(" "), part("fName"), _tokens(" "), part("e")])
        case "m:m":
            return _node("mtable", parts("mr"))
        case "m:mr":
            return _node("mtr", parts("e"))
        case "m:eqArr":
            rows = _node("mtable", parts("e"))
            for token in rows.iter("mo"):
                token.text = "" if token.text == "&" else token.text  # it only aligns the rows
            return rows
        case "m:sPre":
            return _node("mmultiscripts", [part("e"), MathML("mprescripts"), part("sub"), part("sup")])
        case "m:acc" | "m:bar":
            accent = setting("chr", "\u0302" if name == "m:acc" else "\u0304").translate(_OVERLINES)
            return _node("mrow", [part("e"), _tokens(accent)])
        case "m:phant" if setting("show", "1") in _OFF:
            return _node("mrow", [])
    return _node("mrow", [_convert(child, is_hidden) for child in element if not name_of(child).endswith("Pr")])


def _tokens(text: str, has_words: bool = False) -> MathML:
    """Divide a run into numbers, letters, spaces and signs."""
    row = MathML("mrow")
    for token in _TOKEN.finditer(text):
        kind = ("mn", "mi", "mspace", "mo")[(token.lastindex or 1) - 1]
        for piece in token[0] if kind == "mi" and not has_words else [token[0]]:  # an italic ab is a product
            ElementTree.SubElement(row, kind).text = piece
    return row


def _node(name: str, children: Iterable[MathML]) -> MathML:
    node = MathML(name)
    node.extend(list(children))
    return node
