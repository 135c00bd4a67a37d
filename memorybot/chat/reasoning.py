"""Takes out the reasoning that some models write before their reply, where the server leaves it in the text.

It stands between `<think>` and `</think>`. A chat template may open it in the prompt, and then only `</think>` comes.
"""

import re

from memorybot.types import OWNER
from memorybot.workspace import Workspace

OPENING, CLOSING = "<think>", "</think>"

_MAY_ONLY_CLOSE = r"qwen3|qwq|\br1\b|think"  # in a model's name. A wrong guess delays one answer's first word
_ANSWERS_HELD = 3  # after one that only closed its reasoning
_QUOTES = ("``", '""', "''", "“”", "‘’", "**", "()")


class ReasoningFilter:
    """Takes a reply piece by piece. A tag that the reply only talks about stays.

    Reasoning with no opening tag looks like an answer until it closes. If the filter `holds`, it gives out nothing
    until then, and otherwise it withdraws what it gave. But where the tag `is_topic`, of the question or a document,
    only a filter that holds takes a lone one for markup.
    """

    def __init__(self, holds: bool, *, is_topic: bool = False) -> None:
        self.has_closed = False
        self.has_only_closed = False
        self._holds = holds
        self._is_topic = is_topic
        self._text = ""  # since the reasoning's end
        self._given = self._searched = 0

    @property
    def size(self) -> int:
        """The characters that it has taken since the reasoning's end, if there was one."""
        return len(self._text)

    def add(self, piece: str) -> tuple[str, str]:
        """Returns the text given out earlier that was reasoning after all, and the text that is settled now."""
        self._text += piece
        withdrawn = self._drop_reasoning()
        start = self._text.lstrip()[: len(OPENING)]
        if OPENING.startswith(start) or (self._holds and not self.has_closed):
            return withdrawn, ""
        tag = self._text.rfind("<", self._searched)
        may_close = tag >= 0 and not self.has_closed and CLOSING.startswith(self._text[tag:].rstrip())
        return withdrawn, self._give(tag if may_close else len(self._text))

    def end(self, *, is_answer: bool) -> tuple[str, str]:
        """As `add`, for what was held back. `is_answer` is false if the reply was cut, or calls a tool."""
        is_open = self._text.lstrip().startswith(OPENING)
        withdrawn = self._drop_reasoning(may_be_last=is_open or not is_answer)
        text = self._text.lstrip()
        if not text.startswith(OPENING):
            return withdrawn, self._give(len(self._text))
        before, closing, after = text.rpartition(CLOSING)
        is_about_tag = is_answer and re.match("[ ,.:;]", text.removeprefix(OPENING))
        if is_answer and closing and not (is_about_tag and (self._is_topic or _names_both(before, after))):
            self.has_closed = True  # the tag looked quoted, but no other came
            return withdrawn, after.lstrip()
        return withdrawn, self._give(len(self._text)) if is_about_tag else ""

    def _give(self, end: int) -> str:
        start, self._given = self._given, end
        return self._text[start:end]

    def _drop_reasoning(self, *, may_be_last: bool = False) -> str:
        """Drop each block that has closed. What follows a tag tells whether it closes one, so this waits for that."""
        withdrawn = ""
        while True:
            if self.has_closed and not self._given:
                self._text = self._text.lstrip()
            if (at := self._text.find(CLOSING, self._searched)) < 0:
                self._searched = max(self._searched, len(self._text) - len(CLOSING))
                return withdrawn
            before, after = self._text[:at].lstrip(), self._text[at + len(CLOSING) :]
            if not (after.strip() or may_be_last):
                return withdrawn
            is_open = before.startswith(OPENING)
            may_be_alone = (self._holds or not self._is_topic) and not self.has_closed
            if _closes_block(before, after) if is_open else may_be_alone and _closes_alone(before, after):
                withdrawn += self._text[: self._given]
                self.has_closed, self.has_only_closed = True, self.has_only_closed or not is_open
                self._text, self._given, self._searched = after, 0, 0
            else:
                self._searched = at + 1


def _closes_block(before: str, after: str) -> bool:
    """Whether a closing tag surely ends the block that opens `before`. Reasoning may talk about the tag too."""
    is_in_sentence = before.endswith(" ") and re.match("[.,;:!?)]| [a-z]", after)
    return not (is_in_sentence or _names_both(before, after) or before[-1:] + after[:1] in _QUOTES)


def _names_both(before: str, after: str) -> bool:
    """Whether a reply begins like `<think> and </think> are`."""
    return bool(re.fullmatch(r" \S{1,4} |\.\.\.|…", before.removeprefix(OPENING)) and re.match(" [a-z]", after))


def _closes_alone(before: str, after: str) -> bool:
    """Whether a closing tag with no opening one is markup: not code, not quoted, and no part of a sentence."""
    line = before.rpartition("\n")[2]
    is_code = line.count("`") % 2 or line.startswith("    ") or len(re.findall(r"(?m)^ *(?:```|~~~)", before)) % 2
    is_as_in_templates = before.endswith(":\n") and after.startswith("\n\n")  # one line break before it, two after
    is_introduced = before.rstrip().endswith(":") and not is_as_in_templates
    if is_code or is_introduced or OPENING in before or before[-1:] + after[:1] in _QUOTES:
        return False
    if re.match("[.,;:!?)]", after) or (not before[-1:].strip() and re.match(" +[a-z]", after)):
        return False
    return after.startswith("\n") or not re.search(r"[^\s.!?。] +$", line[-20:])


class HoldingBack:
    """Whether a model's answers wait for `</think>`, which is learnt from them and kept in the home."""

    def __init__(self, workspace: Workspace) -> None:
        self._settings, self._models = workspace.memory.settings, workspace.models
        model = self._models.settings.model
        self._key = f"answers to hold:{self._models.settings.provider} {model}"
        if self._models.answers_to_hold is None:
            guess = int(bool(re.search(_MAY_ONLY_CLOSE, model, re.IGNORECASE)))
            self._models.answers_to_hold = self._settings.get(OWNER, self._key, guess)
        self._left = self._models.answers_to_hold or 0
        self.is_on = self._left > 0
        self.is_sure = self._left == _ANSWERS_HELD

    def learn(self, *, has_only_closed: bool) -> None:
        """Take note of one reply."""
        if (left := _ANSWERS_HELD if has_only_closed else max(self._left - 1, 0)) != self._left:
            self._models.answers_to_hold = left
            self._settings.set(OWNER, self._key, left)
