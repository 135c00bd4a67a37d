"""The rule that tells an answer's citation marks from code and links, such as `arr[1]`."""

import re
from collections.abc import Callable, Collection, Sequence

from memorybot.storage.indexes.terms import terms
from memorybot.text import UNSPACED
from memorybot.types import Source

_NUMBERS = r"\d{1,4}(?: ?[,;–，、-] ?\d{1,4})*+"
_PLACE = r"†[^][【】\n]{0,80}+"  # gpt-oss adds lines to a number, as in 【1†L2-L4】
_MARK = re.compile(rf"\[{_NUMBERS}(?:{_PLACE})?\](?!\()|[【［]{_NUMBERS}(?:{_PLACE})?[】］]")
_LONGEST_RANGE = 50
_RUN = rf"(?:{_MARK.pattern})(?:,? ?(?:{_MARK.pattern}))*+"
_CODE_SPAN = r"(?P<ticks>`++)(?:.*?(?<!`)(?P=ticks)(?!`)|.*)"
_NAME = r"(?<![A-Za-z0-9_])[A-Za-z_][A-Za-z0-9_]*+"
_INDEX = rf"(?P<name>{_NAME}|[)\]])(?P<index>(?:\[{_NUMBERS}\])+)"  # arr[1], f(x)[1], [a link][1], but also orchids[1]
_LIST = rf"(?:= ?|[A-Za-z0-9_]\(|\[){_RUN}"  # x = [1], f([1]), [[1], [2]]
_KEPT_OR_MARKS = re.compile(rf"{_CODE_SPAN}|{_INDEX}|{_LIST}|(?P<marks> ?\({_RUN}\)| ?{_RUN})")
# Outside a code span and a mark, nothing that follows the end of a word can change what comes before it.
_SPAN_OR_WORD_END = rf"{_CODE_SPAN}|\d{_PLACE}|(?P<end>[^\W\d](?= )|[{UNSPACED}])"
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]+|[A-Z]{2,}|\)")
_SIGN_OF_CODE = re.compile(r"[={]|\w\(")
_SENTENCE_OR_MARK_END = re.compile(r"[.!?]\s|[]\n]")
_FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}+(?!.*`)|~{3,})")
_LIST_ITEM = re.compile(r" {0,3}(?:[-*+]|\d+[.)])\s")
_LINK_DEFINITION = re.compile(r" {0,3}\[\d+\]:")


class MarkFilter:
    """Takes Markdown piece by piece, and holds back only the last word, which a mark may yet follow.

    Only the numbers of `sources` are marks. They grow with a turn's lookups, so they are asked for each time.
    """

    def __init__(self, sources: Callable[[], Sequence[Source]], question: str = "") -> None:
        self._sources, self._question = sources, question
        self.cited: set[int] = set()  # the numbers in the marks that it took out
        self.attached: list[int] = []  # which of the brackets that touch a word were marks, counted from 1
        self._indexes = 0  # how many such brackets there have been
        self._held = ""
        self._paragraph = ""  # as far as it has been filtered
        self._is_prose: bool | None = None  # of the current line, once enough of it has come
        self._fence = ""  # that began the open code block
        self._is_in_list = self._is_in_paragraph = False

    def add(self, piece: str) -> str:
        """The text that is settled now."""
        *lines, rest = (self._held + piece).split("\n")
        settled = ""
        for line in lines:
            settled += self._filter(line) + "\n"
            self._paragraph = f"{self._paragraph}\n" if self._is_prose else ""
            self._is_prose = None
        cut = max((found.end() for found in re.finditer(_SPAN_OR_WORD_END, rest) if found["end"]), default=0)
        self._held = rest[cut:]
        return settled + self._filter(rest[:cut]) if cut else settled

    def end(self, piece: str = "") -> str:
        """The text that was held back, and that of a last piece."""
        return self.add(f"{piece}\n")[:-1]

    def _filter(self, text: str) -> str:
        if is_line_start := self._is_prose is None:
            self._is_prose = self._begins_prose(text)
        stripped = _KEPT_OR_MARKS.sub(self._without_marks, text) if self._is_prose else text
        self._paragraph += text
        return stripped.lstrip(" ") if is_line_start and not text.startswith(" ") else stripped

    def _without_marks(self, found: re.Match[str]) -> str:
        self._indexes += bool(found["index"])
        if found["index"] and self._is_attached_mark(found):
            self.attached.append(self._indexes)
            self.cited |= _numbers_in(found["index"])
            return found["name"]
        if not found["marks"]:
            return found[0]
        return self._take_out(found[0]) and _MARK.sub(lambda one: self._take_out(one[0]), found[0])

    def _take_out(self, marks: str) -> str:
        if not self._are_sources(numbers := _numbers_in(marks)):
            return marks
        self.cited |= numbers
        return ""

    def _are_sources(self, numbers: set[int]) -> bool:
        return numbers <= {source.number for source in self._sources()}

    def _cited(self, marks: str) -> list[Source]:
        """The sources that the marks cite, or none if one of their numbers is not a source's."""
        numbers = _numbers_in(marks)
        cited = [source for source in self._sources() if source.number in numbers]
        return cited if self._are_sources(numbers) else []

    def _is_attached_mark(self, found: re.Match[str]) -> bool:
        """Tell `orchids[1]` from `items[1]`, which have one form: a citation follows words from the source it cites.

        Any sign of code keeps it, since a mark left in costs less than code that is changed.
        """
        name, after = found["name"], found.string[found.end() :]
        if not (_PLAIN_WORD.fullmatch(name) and (cited := self._cited(found["index"]))):
            return False
        before = self._paragraph + found.string[: found.end("name")]
        is_member = name != ")" and before.removesuffix(name).endswith((".", "$", "->"))
        if is_member or _SIGN_OF_CODE.search(re.sub(_CODE_SPAN, "", before)):
            return False
        sent = [self._question, *(source.passage.text for source in self._sources())]
        # Saved web pages have footnotes in this very form, so only an index that is no number shows a variable there.
        is_indexed = name != ")" and any(re.search(rf"\b{name}(?:\[(?![1-9]\d*\])| = )", text) for text in sent)
        if is_indexed or f"{name}[" in self._question or not re.match(r"[*_]*[.,;:!?]?(?:\s(?![-+*/]?=)|$)", after):
            return False
        ends_sentence = re.match(r"[*_]*[.!?]", after)
        claim = _SENTENCE_OR_MARK_END.split(before)[-1] if ends_sentence else name
        return any(set(terms(claim)) & set(terms(source.passage.text)) for source in cited)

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


class RecordedMarkFilter(MarkFilter):
    """Filters a recorded answer. The record has no text of its sources, so it has what was found to be `attached`."""

    def __init__(self, source_count: int, attached: Collection[int]) -> None:
        super().__init__(tuple)
        self._source_count, self._known = source_count, attached

    def _are_sources(self, numbers: set[int]) -> bool:
        return all(1 <= number <= self._source_count for number in numbers)

    def _is_attached_mark(self, found: re.Match[str]) -> bool:
        return self._indexes in self._known


class MarkNumberReplacer(RecordedMarkFilter):
    """Leaves a recorded answer's marks in, and puts each of their numbers through `template`, as for a link."""

    def __init__(self, source_count: int, attached: Collection[int], template: str) -> None:
        super().__init__(source_count, attached)
        self._template = template

    def _without_marks(self, found: re.Match[str]) -> str:
        return found[0] if super()._without_marks(found) == found[0] else _MARK.sub(self._replace, found[0])

    def _replace(self, mark: re.Match[str]) -> str:
        return re.sub(rf"({_PLACE})|\d+", lambda one: one[1] or self._template.format(one[0]), mark[0])


def may_have_marks(text: str) -> bool:
    """A quick look, which spares most messages the filter."""
    return bool(_MARK.search(text))


def _numbers_in(marks: str) -> set[int]:
    """The numbers that citation marks name, with those within a range such as [1-3]."""
    numbers: set[int] = set()
    for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", re.sub(_PLACE, "", marks)):
        start, end = int(first), int(last or first)
        numbers.update((start, end), range(start, end) if end - start <= _LONGEST_RANGE else ())
    return numbers
