"""Works out the numbers of Rich Text's lists, for the programs that do not write them out."""

import re
from collections import defaultdict
from dataclasses import replace

from memorybot.ingest.counters import DEEPEST_LEVEL, Counter, Level
from memorybot.ingest.readers.office.rtf.characters import Encoding, Fonts
from memorybot.ingest.readers.office.rtf.groups import Group
from memorybot.ingest.readers.office.symbols import bullet

_STYLES = {1: "I", 2: "i", 3: "A", 4: "a", 5: "1st", 18: "①", 22: "01", 255: ""}
_OLD_STYLES = {"pndec": "1", "pnucltr": "A", "pnlcltr": "a", "pnucrm": "I", "pnlcrm": "i", "pnord": "1st"}
_BULLET = 23


class Numbering:
    def __init__(self, document: Group, fonts: Fonts) -> None:
        self._fonts = fonts
        definitions = {
            one.settings().get("listid", 0): self._levels(one) for one in document.find("listtable").find_all("list")
        }
        self._lists: dict[int, tuple[int, dict[int, Level]]] = {}
        self._counted_last = 0
        self._restarts: dict[tuple[int, int], int] = {}
        self._counters: defaultdict[int, Counter] = defaultdict(Counter)
        for use in document.find("listoverridetable").find_all("listoverride"):
            definition, number = use.settings().get("listid", 0), use.settings().get("ls", 0)
            levels = dict(definitions.get(definition, {}))
            for depth, override in zip(list(levels), use.find_all("lfolevel"), strict=False):
                levels[depth] = self._levels(override).get(0, levels[depth])
                if "listoverridestartat" in (settings := override.settings()):
                    start = self._restarts[number, depth] = settings.get("levelstartat", levels[depth].start)
                    levels[depth] = replace(levels[depth], start=start)
            self._lists[number] = (definition, levels)

    def label(self, number: int, depth: int, written: str) -> str:
        """Count a paragraph of the list `number`, and return its label. `written` is the one that the file gives."""
        definition, levels = self._lists.get(number, (0, {}))
        self._counted_last = number
        counted = self._counters[definition].label(levels, depth, self._restarts.pop((number, depth), None))
        is_bullet = depth in levels and "%" not in levels[depth].template and not levels[depth].style
        if is_bullet or not written:
            return counted
        return written if any(map(str.isalnum, written)) else bullet(written, "")

    def define_old_list(self, rules: Group) -> int:
        """Take a list in WordPad's form, whose rules stand at its first item, and return a number for it."""
        settings = rules.settings()
        before, after = (self._fonts.text(rules.find(name)) for name in ("pntxtb", "pntxta"))
        number = -len(self._lists) - 1
        if "pnlvlblt" in settings:
            level = Level(bullet(before, self._fonts.name(Encoding(settings.get("pnf")))), "")
        elif "pnlvlbody" in settings and (style := next(filter(None, map(_OLD_STYLES.get, settings)), "")):
            level = Level(f"{before}%1{after}", style, settings.get("pnstart", 1))
        else:
            return 0
        # Some programs repeat the rules at each item.
        if self._lists.get(self._counted_last, (0, {}))[1] == {0: level}:
            return self._counted_last
        self._lists[number] = (number, {0: level})
        return number

    def _levels(self, owner: Group) -> dict[int, Level]:
        return dict(zip(range(DEEPEST_LEVEL + 1), map(self._level, owner.find_all("listlevel")), strict=False))

    def _level(self, level: Group) -> Level:
        settings = level.settings()
        # The text begins with its length, and has the codes 0 to 8 for the levels' numbers.
        text = self._fonts.text(level.find("leveltext"))[1:].removesuffix(";")
        if settings.get("levelnfc") == _BULLET:
            return Level(bullet(text, self._fonts.name(Encoding(settings.get("f")))), "")
        return Level(
            re.sub("[\0-\x08]", lambda code: f"%{ord(code[0]) + 1}", text),
            _STYLES.get(settings.get("levelnfc", 0), "1"),
            settings.get("levelstartat", 1),
            bool(settings.get("levellegal")),
            0 if settings.get("levelnorestart") else DEEPEST_LEVEL,
        )
