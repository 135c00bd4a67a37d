"""Leaves out of a reply the quotes whose words are stored with another message of its thread.

A quote is compared by its words alone, since mail programs wrap and mark it anew.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

LEFT_OUT = "> […]"  # so that what follows "Ann wrote:" is not taken for Ann's words

_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"  # Thai, Lao, kana and Han, where a line can break after any letter
_WORD = rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]"  # slow to compile, and needed only for mail
_LINK_TARGET = re.compile(r"<(?:https?|mailto|tel):[^<>\s]*>")  # which plain text adds to a link's words
_PREFIXES = re.compile(r"(?:\s*(?:\w{1,4}(?:\[\d+\])? ?[:：]|\[[^\]]*\]))*")  # Re:, AW:, Fwd:, [list]
_FEWEST_WORDS = 5  # fewer could stand in any sentence, so they have to be a whole line
_REACH = 200_000  # bytes of a thread that are searched each way, so that the time stays linear in a very long one


class Paragraph(NamedTuple):
    text: str
    is_quote: bool = False


class Thread(NamedTuple):
    """Where a message stands among others."""

    id: str
    subject: str
    references: Sequence[str] = ()  # the ids of the messages that it follows, the nearest last


class Quotes:
    """The words of the messages that are read together."""

    def __init__(self) -> None:
        self.noted_files: set[int] = set()  # by hash, so that none is parsed for this twice
        self._written: dict[str, bytearray] = defaultdict(bytearray)  # by topic: the senders' own words
        self._kept: dict[str, bytearray] = defaultdict(bytearray)  # by topic: other words that are stored
        self._stored: dict[str, list[str]] = defaultdict(list)  # by topic: messages that a store already has
        self._places: dict[str, tuple[str, int]] = {}  # by id: the topic, and the offset in its own words

    def note_original(self, thread: Thread, paragraphs: Iterable[Paragraph]) -> None:
        """Note a message's own words. That comes first for all messages, since a reply may precede its original."""
        if thread.id not in self._places:
            written = self._written[topic := topic_of(thread.subject)]
            self._places[thread.id] = topic, len(written)
            written += _searchable([one.text for one in paragraphs if not one.is_quote])

    def note_stored(self, topic: str, text: str) -> None:
        """Note a message that is stored already. It is prepared for searching only if a reply on its topic comes."""
        self._stored[topic].append(text)

    def without_known(self, thread: Thread, paragraphs: Iterable[Paragraph]) -> Iterator[str]:
        """The paragraphs of a noted message that are to be stored. A quote without an original is, the first time."""
        relatives = dict.fromkeys([thread.id, *thread.references[-2:], *thread.references[:1]])
        places = [self._places[id] for id in relatives if id in self._places]
        for text in self._stored.pop(topic := places[0][0], ()):
            self._kept[topic] += _searchable([text])
        kept, is_in_gap = [], False
        for text, is_quote in paragraphs:
            is_known = is_quote and self._is_known(text, places)
            if not (is_known and is_in_gap):
                yield LEFT_OUT if is_known else text
            if is_quote and not is_known:
                kept.append(text)
            is_in_gap = is_known
        if kept:
            self._kept[topic] += _searchable(kept)

    def _is_known(self, text: str, places: Sequence[tuple[str, int]]) -> bool:
        words = _words(text)
        if len(words) < _FEWEST_WORDS and "\n" in text and all(self._is_known(one, places) for one in text.split("\n")):
            return True
        wanted = _as_line(words or text.replace(">", "").split()) if len(words) < _FEWEST_WORDS else _as_run(words)
        reach = _REACH + len(wanted)
        return any(
            self._written[topic].find(wanted, max(offset - reach, 0), offset + reach) >= 0
            or self._kept[topic].find(wanted, -reach) >= 0
            for topic, offset in places
        )


def topic_of(subject: str) -> str:
    """A subject without what replies and lists put before it."""
    return " ".join(_words(_PREFIXES.sub("", subject, count=1)))


def _searchable(paragraphs: Sequence[str]) -> bytes:
    """All their words in a run, and then each short paragraph or line alone."""
    texts = dict.fromkeys([*paragraphs, *(line for text in paragraphs for line in text.split("\n"))])
    words = {text: _words(text) for text in texts}
    short = (found or text.replace(">", "").split() for text, found in words.items() if len(found) < _FEWEST_WORDS)
    return _as_run([word for text in paragraphs for word in words[text]]) + b"".join(map(_as_line, short))


def _words(text: str) -> list[str]:
    return re.findall(_WORD, _LINK_TARGET.sub("", text).casefold())


def _as_run(words: Sequence[str]) -> bytes:
    return f" {' '.join(words)} ".encode(errors="replace")


def _as_line(words: Sequence[str]) -> bytes:
    return f"\n{' '.join(words)}\n".encode(errors="replace")
