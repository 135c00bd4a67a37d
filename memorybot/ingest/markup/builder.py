"""Puts the pieces of text between two block boundaries together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from memorybot.ingest.markup.lists import Numbering
from memorybot.ingest.notation import fraction, scripted
from memorybot.text import one_line

_SLASHES = ("/", "⁄", "∕")

_Run = tuple[str, tuple[str, ...]]  # a text, and the scripts that it stands in


@dataclass(frozen=True)
class Block:
    """A paragraph, a heading, a list item or a table."""

    text: str
    level: int  # of a heading; 0 for anything else
    box: int  # the same for all blocks that lie directly in one div, list or the like
    link_share: float  # how much of its text is links
    is_content: bool  # inside main, article or pre, so never navigation
    anchors: tuple[str, ...]  # the ids that a link to this block can name


@dataclass(frozen=True)
class Context:
    """The state that a piece of text inherits from the elements around it."""

    shown: bool = True
    level: int = 0
    box: int = 0
    in_link: bool = False
    in_pre: bool = False
    is_content: bool = False
    is_struck: bool = False
    one_block: bool = False  # inside a cell, a row or a pre, which inner blocks must not break up
    scripts: tuple[str, ...] = ()  # "super", "sub" or "note", the outermost first
    numbering: Numbering | None = None


@dataclass
class BlockBuilder:
    """Collects the text of the current block."""

    runs: list[_Run] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # the numbers of list items that have had no text yet
    divider: str = ""  # to stand before the next text, if there is some before it
    context: Context | None = None  # of its first word
    letters: int = 0
    linked_letters: int = 0

    @property
    def last_character(self) -> str:
        return self.runs[-1][0][-1] if self.runs else ""

    def add(self, text: str, context: Context) -> None:
        if context.is_struck:  # without its line, such text would pass for current
            return
        text = text.replace("\xad", "").replace("\u200b", "")  # where a word may break
        if text.strip():
            self.add_mark(self.divider if self.context else "")
            self.add_mark("".join(f"{label} " for label in self.labels))
            self.context, self.labels, self.divider = self.context or context, [], ""
            letters = sum(map(str.isalnum, text))
            self.letters += letters
            self.linked_letters += letters if context.in_link else 0
        if text and not (self.divider and self.context):
            self.runs.append((text if context.in_pre else re.sub(r"\s+", " ", text), context.scripts))

    def add_mark(self, mark: str) -> None:
        """Add what only parts texts, such as a space or a line break."""
        if mark:
            self.runs.append((mark, ()))

    def finish(self) -> Iterator[Block]:
        """Yield the current block if it has text, and start a new one."""
        if context := self.context:
            text = _spelled(self.runs)
            text = text.strip("\n").rstrip() if context.in_pre else "\n".join(map(one_line, text.split("\n"))).strip()
            share = self.linked_letters / max(self.letters, 1)
            yield Block(text, context.level, context.box, share, context.is_content, tuple(self.anchors))
            self.anchors = []
        self.runs, self.context, self.divider = [], None, ""
        self.letters = self.linked_letters = 0


def _spelled(runs: Sequence[_Run], depth: int = 0) -> str:
    """Join runs, with raised and lowered text marked."""
    groups = [
        (_spelled(list(group), depth + 1) if script else "".join(text for text, _ in group), "".join(script))
        for script, group in groupby(runs, lambda run: run[1][depth : depth + 1])
    ]
    if sum(bool(text.strip()) for text, _ in groups) < 2:
        return "".join(text for text, _ in groups)  # with no base, it is only small print
    groups += [("", "")] * 2
    parts, place = [""], 0
    while place < len(groups) - 2:
        (text, script), (following, its_script), (third, last_script) = groups[place : place + 3]
        if (script, last_script) == ("super", "sub") and following.strip() in _SLASHES:
            text, place = " " * parts[-1][-1:].isalnum() + fraction(text, third), place + 2
        elif script and (core := text.strip()):
            after = following[:1] if text.endswith(core) and not its_script else ""
            spelled = f"[{core.strip('[]()')}]" if script == "note" else scripted(core, script, parts[-1][-1:], after)
            text = text.replace(core, spelled)
        parts.append(text)
        place += 1
    return "".join(parts)
