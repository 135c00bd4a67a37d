"""Joins the runs of a paragraph, and marks raised, lowered and struck text."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from memorybot.ingest.notation import scripted

Script = Literal["", "super", "sub", "formula"]

_SENTENCE_BREAK = re.compile(r"((?<=[.!?]) |(?<=[。！？])|\n)")


class Run(NamedTuple):
    text: str
    script: Script = ""
    is_struck: bool = False


def joined(runs: Sequence[Run]) -> str:
    """Return the text of runs. Editors cut them anywhere, also within an exponent."""
    merged = [Run("".join(run.text for run in group), *form) for form, group in groupby(runs, lambda run: run[1:])]
    has_base = sum(bool(run.text.strip()) for run in merged) > 1  # without one, raised text is only small print
    spelled = _spelled(_with_fractions(merged)) if has_base else merged
    return "".join(
        (_struck if is_struck else str)("".join(run.text for run in group))
        for is_struck, group in groupby(spelled, lambda run: run.is_struck)
    )


def _with_fractions(runs: list[Run]) -> list[Run]:
    """Mend fractions that are typed as a raised number, a slash and a lowered number."""
    for place in range(len(runs) - 2):
        above, slash, below = runs[place : place + 3]
        is_stacked = (above.script, below.script) == ("super", "sub") and slash.text in ("/", "⁄")
        if is_stacked and above.text.isdigit() and below.text.strip().isdigit():
            runs[place : place + 3] = [
                Run("", "", above.is_struck),
                Run(f"{above.text}/{below.text}", "formula", above.is_struck),
                Run("", "", above.is_struck),
            ]
    return [run for run in runs if run.text]


def _spelled(runs: Sequence[Run]) -> Iterator[Run]:
    before = ""
    for (text, script, is_struck), following in zip(runs, [*runs[1:], Run("")], strict=True):
        after = "" if following.script in ("super", "sub") else following.text[:1]
        if script == "formula" and not text.isalpha():
            # An exponent's base is often typed before the formula.
            text = " " * (before.isalnum() and text[0] not in "^_") + text + " " * after.isalnum()
        elif script in ("super", "sub") and (core := text.strip()):
            text = text.replace(core, scripted(core, script, before, after if text.endswith(core) else ""))
        before = text[-1:]
        yield Run(text, "", is_struck)


def _struck(text: str) -> str:
    """Mark each sentence as struck, since a passage may begin at any of them."""
    pieces = _SENTENCE_BREAK.split(text)
    return "".join(piece.replace(core, f"~~{core}~~") if (core := piece.strip()) else piece for piece in pieces)
