"""Works out the numbers that a browser shows before the items of a list."""

import re
from dataclasses import dataclass

from bs4 import Tag

from memorybot.ingest.counters import spell
from memorybot.ingest.markup.elements import attribute, integer
from memorybot.ingest.markup.styles import Style

_FORMATS = {"decimal": "1", "decimal-leading-zero": "01", "lower-roman": "i", "upper-roman": "I"}
_FORMATS |= {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_FORMATS |= dict.fromkeys(["none", "disc", "circle", "square"], "")
_COUNTER = re.compile(r"counter(s?)\(([^()]*)\)")
_LONGEST_PATH = 40  # characters of a number such as 4.2.1


@dataclass
class Numbering:
    """One list, and the number that it has reached."""

    format: str  # how it writes one, or "" for bullets
    number: int
    step: int
    above: str  # the numbers of the items that it lies in, such as "4.2."

    @classmethod
    def of(cls, tag: Tag, style: Style, outer: "Numbering | None") -> "Numbering":
        is_reversed = tag.has_attr("reversed")
        start = integer(tag, "start", len(tag.find_all("li", recursive=False)) if is_reversed else 1)
        step = -1 if is_reversed else 1
        above = f"{outer.above}{outer.number}."[-_LONGEST_PATH:] if outer else ""
        return cls(_format(tag, style, "1" if tag.name == "ol" else ""), start - step, step, above)

    def label(self, item: Tag, style: Style) -> str:
        """Count an item, and return what stands before it."""
        self.number = integer(item, "value", self.number + self.step)
        format = _format(item, style, self.format)
        if counter := _COUNTER.search(style.get("content", "")):  # a style sheet numbers it, as in many contracts
            if counter[1]:
                return f"{self.above}{self.number}"
            format = _FORMATS.get(counter[2].rpartition(",")[2].strip(), "1")
        return format and f"{spell(self.number, format, repeats_letters=False)}."


def _format(tag: Tag, style: Style, inherited: str) -> str:
    named = (_FORMATS[word] for word in style.get("list-style", "").split() if word in _FORMATS)
    return next(named, own if (own := attribute(tag, "type")) in ("1", "a", "A", "i", "I") else inherited)
