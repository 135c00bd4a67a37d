"""Reads the paragraphs of a shape, a chart's title or a cell of a slide, with their bullets and automatic numbers."""

from collections.abc import Iterator, Sequence

from memorybot.ingest.counters import DEEPEST_LEVEL, spell
from memorybot.ingest.readers.office.elements import Element, attribute, find, find_all, integer, name_of, text_of
from memorybot.ingest.readers.office.omml import equation
from memorybot.ingest.readers.office.prose import Block, Paragraph
from memorybot.ingest.readers.office.runs import Script
from memorybot.ingest.readers.office.symbols import bullet, from_font

_BULLETS = {"a:buNone", "a:buChar", "a:buBlip", "a:buAutoNum"}
_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I", "circleNum": "①"}
_TEMPLATES = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}

_Counts = dict[int, tuple[tuple[str, int], int]]  # by depth: the scheme and the start of a list, and its last number


def paragraphs(body: Element, inherited: Sequence[Element] = ()) -> Iterator[Block]:
    """Read a `txBody`. `inherited` has the list styles that apply where it sets nothing itself."""
    styles = [find(body, "a:lstStyle"), *inherited]
    counts: _Counts = {}
    for paragraph in find_all(body, "a:p"):
        own = find(paragraph, "a:pPr")
        depth = min(max(integer(attribute(own, "lvl")), 0), DEEPEST_LEVEL)
        levels = [find(style, f"a:lvl{depth + 1}pPr") for style in styles]
        line = Paragraph()
        _add_runs(paragraph, [find(level, "a:defRPr") for level in levels], line)
        if any(run.text.strip() for run in line.runs):  # an empty paragraph has no number, and ends no list
            label = _label([own, *levels], depth, counts)
            yield Block("  " * depth + line.block(label).text)


def _add_runs(parent: Element, defaults: Sequence[Element], line: Paragraph) -> None:
    for child in parent:
        match name_of(child):
            case "a:r" | "a:fld":
                _add_run(child, [find(child, "a:rPr"), *defaults], line)
            case "a:br":
                line.add("\n")
            case "m:oMath":
                line.add_formula(equation(child))
            case "mc:AlternateContent":
                _add_runs(child[:1], defaults, line)
            case "a14:m" | "m:oMathPara" | "mc:Choice":
                _add_runs(child, defaults, line)


def _add_run(run: Element, properties: Sequence[Element], line: Paragraph) -> None:
    def setting(name: str) -> str:
        return next(filter(None, (attribute(one, name) for one in properties)), "")

    text = from_font(text_of(find(run, "a:t")), attribute(find(run, "a:rPr/a:sym"), "typeface"), only_private=True)
    text = from_font(text, attribute(find(run, "a:rPr/a:latin"), "typeface"))
    baseline = integer(setting("baseline"))
    script: Script = "super" if baseline > 0 else "sub" if baseline < 0 else ""
    line.add(text, script, setting("strike") in ("sngStrike", "dblStrike"))


def _label(properties: Sequence[Element], depth: int, counts: _Counts) -> str:
    """Count a paragraph, and return its number or bullet. A list goes on only past deeper paragraphs."""
    settings = [setting for owner in properties for setting in find_all(owner, "*")]
    mark = next((setting for setting in settings if name_of(setting) in _BULLETS), None)
    last_list, last_number = counts.get(depth, (None, 0))
    for deeper in range(depth, DEEPEST_LEVEL + 1):
        counts.pop(deeper, None)
    if mark is None or name_of(mark) == "a:buNone":
        return ""
    if name_of(mark) != "a:buAutoNum":
        font = next((setting for setting in settings if name_of(setting) == "a:buFont"), None)
        return bullet(attribute(mark, "char"), attribute(font, "typeface"))
    scheme, start = attribute(mark, "type"), integer(attribute(mark, "startAt"), 1)
    number = last_number + 1 if last_list == (scheme, start) else start
    counts[depth] = ((scheme, start), number)
    style = next((style for name, style in _STYLES.items() if scheme.startswith(name)), "1")
    template = next((template for name, template in _TEMPLATES.items() if scheme.endswith(name)), "{}.")
    return template.format(spell(number, style))
