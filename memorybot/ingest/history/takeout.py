"""Reads Gemini's activity in a Google Takeout. It has exchanges and no conversations, so each day becomes one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, date
from itertools import chain, groupby
from typing import Any

from memorybot.errors import SourceError
from memorybot.ingest.history import common
from memorybot.types import Message, Skipped, Thread

_PROMPT = re.compile(r"Prompted\s(.*)", re.DOTALL)


def is_activity(item: dict[str, Any]) -> bool:
    """Whether it is Gemini's. Other products' activity has the same form and file name."""
    is_gemini = "Gemini" in str(item.get("header")) or bool(_PROMPT.match(str(item.get("title"))))
    return is_gemini and "title" in item and "time" in item


def read(items: Iterable[Any]) -> Iterator[Thread | Skipped | SourceError]:
    is_prompt = Counter[bool]()

    def exchanges() -> Iterator[list[Message]]:
        for exchange in map(_exchange, items):
            is_prompt[bool(exchange)] += 1
            if exchange:
                yield exchange

    for day, newest_first in groupby(exchanges(), key=_day):
        spoken = list(newest_first)[::-1]  # some share a second
        spoken.sort(key=lambda exchange: exchange[0].time)
        yield common.thread(f"takeout-{day}", chain.from_iterable(spoken), common.origin("Gemini"))
    yield Skipped(is_prompt[False])
    if not is_prompt[True]:
        hint = "Titles in other languages cannot be read: set the Google account to English, and export again."
        yield SourceError('No entry of Gemini\'s activity has a title that begins with "Prompted".', hint)


def _exchange(item: Any) -> list[Message]:
    """A prompt and its answer, or nothing for another kind of activity."""
    from memorybot.ingest import markup

    try:
        if not (prompt := _PROMPT.match(item["title"])):
            return []
        html = "".join(part["html"] for part in item.get("safeHtmlItem") or ())
        answer = "\n\n".join(block.text for block in markup.blocks(markup.parse_text(html)))
        return [common.message("user", prompt[1], item["time"]), common.message("assistant", answer, item["time"])]
    except common.FORM_ERRORS:
        return []


def _day(exchange: list[Message]) -> date:
    """In UTC, so that a conversation has the same name wherever it is imported."""
    return exchange[0].time.astimezone(UTC).date()
