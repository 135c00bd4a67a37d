"""Takes the citation marks out of an answer while it streams. What may be code or a link stays."""

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from memorybot.errors import MemorybotError
from memorybot.events import Answered, Steps, Text
from memorybot.text import UNSPACED
from memorybot.types import Answer

_NUMBERS = r"\d{1,4}(?: ?[,;–-] ?\d{1,4})*+"
_MARK = re.compile(rf"\[{_NUMBERS}\](?!\()|【{_NUMBERS}】")
_RUN = rf"(?:{_MARK.pattern})(?:,? ?(?:{_MARK.pattern}))*+"
_CODE_SPAN = r"(?P<ticks>`++)(?:.*?(?<!`)(?P=ticks)(?!`)|.*)"
_INDEX = rf"(?:(?<![A-Za-z0-9_])[A-Za-z_][A-Za-z0-9_]*+|[)\]])(?:\[{_NUMBERS}\])+"  # arr[1], f(x)[1], [a link][1]
_LIST = rf"(?:= ?|[A-Za-z0-9_]\(|\[){_RUN}"  # x = [1], f([1]), [[1], [2]]
_KEPT_OR_MARKS = re.compile(rf"{_CODE_SPAN}|{_INDEX}|{_LIST}|(?P<marks> ?\({_RUN}\)| ?{_RUN})")
# Outside a code span, nothing that follows the end of a word can change what comes before it.
_SPAN_OR_WORD_END = re.compile(rf"{_CODE_SPAN}|(?P<end>[^\W\d](?= )|[{UNSPACED}])")
_FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}+(?!.*`)|~{3,})")
_LIST_ITEM = re.compile(r" {0,3}(?:[-*+]|\d+[.)])\s")
_LINK_DEFINITION = re.compile(r" {0,3}\[\d+\]:")


class MarkFilter:
    """Takes Markdown piece by piece, and holds back only the last word, which a mark may yet follow."""

    def __init__(self) -> None:
        self._held = ""
        self._is_prose: bool | None = None  # of the current line, once enough of it has come
        self._fence = ""  # that began the open code block
        self._is_in_list = self._is_in_paragraph = False

    def add(self, piece: str, source_count: int) -> str:
        """The text that is settled now. Only numbers up to `source_count` are marks."""
        *lines, rest = (self._held + piece).split("\n")
        settled = ""
        for line in lines:
            settled += self._filter(line, source_count) + "\n"
            self._is_prose = None
        cut = max((found.end() for found in _SPAN_OR_WORD_END.finditer(rest) if found["end"]), default=0)
        self._held = rest[cut:]
        return settled + self._filter(rest[:cut], source_count) if cut else settled

    def end(self, source_count: int) -> str:
        """The text that was held back."""
        return self.add("\n", source_count)[:-1]

    def _filter(self, text: str, source_count: int) -> str:
        def is_cited(mark: str) -> bool:
            return all(1 <= int(number) <= source_count for number in re.findall(r"\d+", mark))

        def strip(found: re.Match[str]) -> str:
            if not found["marks"]:
                return found[0]
            return "" if is_cited(found[0]) else _MARK.sub(lambda one: "" if is_cited(one[0]) else one[0], found[0])

        if is_line_start := self._is_prose is None:
            self._is_prose = self._begins_prose(text)
        stripped = _KEPT_OR_MARKS.sub(strip, text) if self._is_prose else text
        return stripped.lstrip(" ") if is_line_start and not text.startswith(" ") else stripped

    def _begins_prose(self, line: str) -> bool:
        """Follow the Markdown's blocks, given the start of each line."""
        was_in_paragraph, self._is_in_paragraph = self._is_in_paragraph, False
        if self._fence:
            if (bare := line.strip("> \t\r")).startswith(self._fence) and not bare.strip(self._fence):
                self._fence = ""
            return False
        if fence := _FENCE.match(line):
            self._fence = fence[1]
            return False
        is_indented_code = line.startswith(("    ", "\t")) and not (was_in_paragraph or self._is_in_list)
        if is_indented_code or not line.strip() or _LINK_DEFINITION.match(line):
            return False
        self._is_in_list = bool(_LIST_ITEM.match(line)) or (self._is_in_list and line[0].isspace())
        self._is_in_paragraph = True
        return True


def without_citation_marks(turn: Steps[Answer], source_count: Callable[[], int]) -> Steps[Answer]:
    """The same turn, with no marks in its events or its answer. `source_count` grows with the turn's lookups."""
    marks = MarkFilter()

    def plain(answer: Answer) -> Answer:
        return replace(answer, text=MarkFilter().add(f"{answer.text}\n", source_count())[:-1])

    def rest() -> list[Text]:
        return [Text(held)] if (held := marks.end(source_count())) else []

    with closing(turn):
        while True:
            try:
                event = next(turn)
            except StopIteration as stop:
                return plain(stop.value)
            except (MemorybotError, KeyboardInterrupt):
                yield from rest()
                raise
            if isinstance(event, Answered):
                yield from rest()
                yield replace(event, answer=plain(event.answer))
            elif not isinstance(event, Text):
                yield event
            elif settled := marks.add(event.text, source_count()):
                yield replace(event, text=settled)
