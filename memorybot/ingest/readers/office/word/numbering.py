"""Works out the numbers and bullets that Word shows before paragraphs."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from memorybot.ingest.counters import DEEPEST_LEVEL, Counter, Level
from memorybot.ingest.readers.office.elements import Element, attribute, find, find_all, integer
from memorybot.ingest.readers.office.symbols import bullet
from memorybot.ingest.readers.office.word.styles import Styles, is_on, value

_STYLES = {
    "none": "",
    "decimalZero": "01",
    "ordinal": "1st",
    "lowerLetter": "a",
    "upperLetter": "A",
    "lowerRoman": "i",
    "upperRoman": "I",
    "russianLower": "а",
    "russianUpper": "А",
    "decimalEnclosedCircle": "①",
    "decimalEnclosedCircleChinese": "①",
    **dict.fromkeys(["chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCounting"], "一"),
}


@dataclass
class _List:
    """A use of a list's definition. All uses of one definition count together, unless one restarts it."""

    definition: str
    levels: dict[int, Level] = field(default_factory=dict)
    depth_of_style: dict[str, int] = field(default_factory=dict)
    restarts: dict[int, int] = field(default_factory=dict)  # the number for each level's first item


class Numbering:
    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._definitions = {attribute(one, "w:abstractNumId"): one for one in find_all(root, "w:abstractNum")}
        self._uses = {attribute(one, "w:numId"): one for one in find_all(root, "w:num")}
        self._lists: dict[str, _List] = {}
        self._counters: defaultdict[tuple[object, str], Counter] = defaultdict(Counter)

    def label(self, properties: Element, style_id: str, story: object) -> str:
        """Count a paragraph, and return its label. The body, the notes and so on are stories, which count apart."""
        chain = self._styles.chain(style_id)
        owners = [find(properties, "w:numPr"), *(find(style, "w:pPr/w:numPr") for style in chain.values())]
        list_id = next(filter(None, (value(owner, "w:numId") for owner in owners)), "0")
        if list_id == "0" or list_id not in self._uses:
            return ""
        if list_id not in self._lists:
            self._lists[list_id] = self._read_list(self._uses[list_id])
        found = self._lists[list_id]
        depths = [value(owners[0], "w:ilvl")]
        for base_id, owner in zip(chain, owners[1:], strict=True):
            depths += [str(found.depth_of_style.get(base_id, "")), value(owner, "w:ilvl")]
        depth = integer(next(filter(None, depths), ""))
        return self._counters[story, found.definition].label(found.levels, depth, found.restarts.pop(depth, None))

    def _read_list(self, use: Element) -> _List:
        definition = value(use, "w:abstractNumId")
        if link := value(self._definitions.get(definition), "w:numStyleLink"):  # a list style has the levels
            linked = self._uses.get(value(self._styles.chain(link)[link], "w:pPr/w:numPr/w:numId"))
            definition = value(linked, "w:abstractNumId") or definition
        found = _List(definition)
        for level in [*find_all(self._definitions.get(definition), "w:lvl"), *find_all(use, "w:lvlOverride/w:lvl")]:
            if 0 <= (depth := integer(attribute(level, "w:ilvl"))) <= DEEPEST_LEVEL:
                found.levels[depth] = _level(level)
                found.depth_of_style[value(level, "w:pStyle")] = depth
        for override in find_all(use, "w:lvlOverride"):
            depth = integer(attribute(override, "w:ilvl"))
            if (start := value(override, "w:startOverride")) and depth in found.levels:
                found.restarts[depth] = integer(start)
                found.levels[depth] = replace(found.levels[depth], start=integer(start))
        return found


def _level(level: Element) -> Level:
    kind, template = value(level, ".//w:numFmt"), value(level, "w:lvlText")
    if kind == "bullet":
        return Level(bullet(template, attribute(find(level, "w:rPr/w:rFonts"), "w:ascii")), "")
    custom = attribute(find(level, ".//w:numFmt"), "w:format")  # such as "001, 002, 003, ..."
    return Level(
        template,
        custom.partition(",")[0] or _STYLES.get(kind, "1"),
        integer(value(level, "w:start")),
        is_on(find(level, "w:isLgl")),
        integer(value(level, "w:lvlRestart"), DEEPEST_LEVEL),
    )
