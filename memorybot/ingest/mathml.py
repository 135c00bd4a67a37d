"""Writes a MathML formula as plain text, such as (a+b)/c or √(x^2+1)."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from memorybot.ingest.notation import fraction, grouped, root, subscript, superscript
from memorybot.text import one_line

_DEEPEST = 60  # below that, only the symbols are kept
_UNSEEN = {"annotation", "annotation-xml", "mphantom", "none"}
_TOKENS = {"mi", "mn", "mo", "ms", "mtext"}
_SCRIPTS = {
    "msub": [subscript],
    "msup": [superscript],
    "msubsup": [subscript, superscript],
    "munder": [subscript],
    "mover": [superscript],
    "munderover": [subscript, superscript],
}
# Accents become combining marks, since x^¯ would read as a power.
_ACCENTS = dict.fromkeys("¯‾―_", "\u0304") | dict.fromkeys("^ˆ", "\u0302") | dict.fromkeys("~˜", "\u0303")
_ACCENTS |= {"˙": "\u0307", "¨": "\u0308", "→": "\u20d7", "\u20d7": "\u20d7"}
_RELATIONS = set("=≠<>≤≥≈≡∝→⇒⇔∈")
_INVISIBLE = str.maketrans({"\u2061": " ", "\u2062": "", "\u2063": ",", "\u2064": " ", "\u200b": ""})
_STYLED_LETTER = re.compile("[\U0001d400-\U0001d7ff\u210e]")  # such as an italic x, which a search for x would miss
_NO_LINE = re.compile(r"0*\.?0+[a-z%]*")


def formula(math: Element) -> str:
    """Write a `math` element of lxml or ElementTree, with or without a namespace, on one line."""
    # Content MathML has a meaning but no layout, so its author's own spelling says more than its symbols.
    if math.get("alttext") and not any(_name(element) in _TOKENS for element in math.iter()):
        return one_line(math.get("alttext", ""))
    return one_line(_text(math, 0))


def _text(element: Element, depth: int) -> str:
    name = _name(element)
    children = [child for child in element if _name(child)]
    if name in _UNSEEN:
        return ""
    if name == "mspace":
        return " "
    if name in _TOKENS:
        return _token(element)
    if not children or depth > _DEEPEST:
        return " ".join(element.itertext())
    parts = [_text(child, depth + 1) for child in children]
    if name in _SCRIPTS and len(parts) == len(_SCRIPTS[name]) + 1:
        return _scripted(name, parts[0], parts[1:])
    match name, parts:
        case "mfrac", [above, below] if _NO_LINE.fullmatch(element.get("linethickness", "")):
            return f"{above.strip()}; {below.strip()}"  # stacked without a line, as in a binomial coefficient
        case "mfrac", [above, below]:
            return f" {fraction(above, below)} "
        case "mroot", [radicand, degree]:
            return root(radicand, degree)
        case "msqrt", _:
            return root(_row(parts))
        case "mfenced", _:
            separator = element.get("separators", ",").strip()[:1]
            return element.get("open", "(") + separator.join(map(str.strip, parts)) + element.get("close", ")")
        case "mtable", _:
            return "; ".join(part for part in parts if part)
        case "mtr" | "mlabeledtr", _:
            # Aligned equations are tables too, with a cell on each side of the sign.
            return re.sub(f", (?=[{''.join(_RELATIONS)}])", " ", ", ".join(filter(None, map(str.strip, parts))))
        case "mmultiscripts", _:
            return _multiscripts(parts, [_name(child) for child in children])
        case "menclose", _ if "strike" in element.get("notation", ""):
            return f"~~{_row(parts).strip()}~~"
        case "semantics" | "maction", _:
            return parts[0]
    return _row(parts)


def _token(element: Element) -> str:
    text = "".join(element.itertext()).translate(_INVISIBLE)
    text = _STYLED_LETTER.sub(lambda letter: unicodedata.normalize("NFKC", letter[0]), text)
    if _name(element) == "mtext":
        return f" {text} " if len(text.strip()) > 1 else text
    text = text.strip() or text[:1]
    is_word = len(text) > 1 and text.isalpha()
    return f" {text} " if is_word or text in _RELATIONS else text


def _row(parts: Iterable[str]) -> str:
    """Join symbols. A space stays only where they would fuse, as the 2 and the 1/2 of a mixed number would."""
    row: list[str] = []
    for part in filter(None, parts):
        if row and row[-1][-1].isdigit() and part[0].isdigit() and not (row[-1] + part).isdigit():
            row.append(" ")
        row.append(part)
    return re.sub(r"(?<=[(\[{+−-]) +(?=[\w(√])|(?<=[\w)]) +(?=[)\]},+−-])", "", "".join(row))


def _scripted(name: str, base: str, scripts: Sequence[str]) -> str:
    base = base.strip()
    if name == "mover" and (accent := _ACCENTS.get(scripts[0].strip())):
        return "".join(character + accent for character in base)
    if name == "msup" and not scripts[0].strip("′″‴'°∘ "):
        return base + scripts[0].strip().replace("∘", "°")
    if len(base) > 1 and not base.isalnum() and not re.fullmatch(r"\w[\u0300-\u036f\u20d7′]+", base):
        base = grouped(base)
    return base + "".join(spell(one_line(script)) for spell, script in zip(_SCRIPTS[name], scripts, strict=True)) + " "


def _multiscripts(parts: Sequence[str], names: Sequence[str]) -> str:
    """Write a base with pairs of lower and upper scripts after it, and then before it, as an isotope has."""
    divide = names.index("mprescripts") if "mprescripts" in names else len(names)
    after, before = (
        "".join((superscript if place % 2 else subscript)(script) for place, script in enumerate(scripts))
        for scripts in (parts[1:divide], parts[divide + 1 :])
    )
    return f" {before} {parts[0].strip()}{after} "


def _name(element: Element) -> str:
    """Return an element's name without its namespace or prefix. A comment has none."""
    return re.split("[}:]", element.tag)[-1] if isinstance(element.tag, str) else ""
