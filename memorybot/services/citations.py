"""Numbers passages and recalled excerpts for citing, and lays them out for a model."""

from collections.abc import Sequence
from itertools import groupby

from memorybot.memory.excerpts import speaker_of
from memorybot.memory.recall import Excerpt
from memorybot.text import cite
from memorybot.types import Passage, Source

_GOES_ON = "\n[goes on]"


def number_sources(passages: Sequence[Passage], excerpts: Sequence[Excerpt], taken: int = 0) -> tuple[Source, ...]:
    """Give each passage of a document a number of its own, and each conversation one, after those `taken`."""
    groups = [[passage] for passage in passages] + [[e.passage for e in group] for group in _by_conversation(excerpts)]
    return tuple(Source(number, passage) for number, group in enumerate(groups, taken + 1) for passage in group)


def passage_texts(passages: Sequence[Passage], taken: int = 0) -> list[str]:
    return [
        f"[{number}] {cite(passage)}\n{passage.text}{_GOES_ON * passage.goes_on}"
        for number, passage in enumerate(passages, taken + 1)
    ]


def excerpt_texts(excerpts: Sequence[Excerpt], taken: int = 0, *, with_ids: bool = False) -> list[str]:
    """One text for each conversation. The ids are for a model that can ask for the messages around one."""
    texts = []
    for number, group in enumerate(_by_conversation(excerpts), taken + 1):
        lines = []
        for heading, same_day in groupby(group, key=lambda excerpt: excerpt.heading):
            lines.append(f"[{number}] {heading}")
            for one in same_day:
                lines.append(f"{speaker_of(one.place)}: {one.passage.text}{f' (id {one.passage.id})' * with_ids}")
        texts.append("\n".join(lines))
    return texts


def _by_conversation(excerpts: Sequence[Excerpt]) -> list[list[Excerpt]]:
    return [list(group) for _, group in groupby(excerpts, key=lambda excerpt: excerpt.place.conversation_id)]
