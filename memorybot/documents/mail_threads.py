"""Keeps the quotes of a mail thread stored once, where its messages are in different files."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from memorybot.config import Limits
from memorybot.documents.store import ContextStore
from memorybot.errors import SourceError
from memorybot.ingest import readers
from memorybot.ingest.limits import check_file
from memorybot.ingest.nesting import Nesting
from memorybot.ingest.quotes import LEFT_OUT, Quotes, topic_of
from memorybot.storage.sql.database import NO_LIMIT

_SUBJECT = re.compile(r"^Subject: (.*)", re.MULTILINE)


def known_words(store: ContextStore, files: dict[str, Path], limits: Limits) -> Quotes:
    """What a reply need not store again: the words of these files, given by key, and of the store's other mail."""
    from memorybot.ingest.readers.mail import note_originals

    nesting = Nesting(limits)
    for path in files.values():
        with suppress(SourceError, OSError):  # it is named when its turn comes
            check_file(path.stat().st_size, limits)
            note_originals(path.read_bytes(), nesting)
    for _, topic, text in _messages(store, [key for key in store.sources.all_keys().values() if key not in files]):
        nesting.quotes.note_stored(topic, text)
    return nesting.quotes


def quoting(store: ContextStore, keys: Collection[str]) -> list[str]:
    """The other sources that may have left out a quote because one of these has its words."""
    if not (topics := {topic for _, topic, _ in _messages(store, keys)}):
        return []
    others = set(store.sources.all_keys().values()).difference(keys)
    return sorted({key for key, topic, text in _messages(store, others) if topic in topics and LEFT_OUT in text})


def _messages(store: ContextStore, keys: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """The key, the topic and the text of each message that these sources have."""
    mail = set(filter(readers.is_mail, keys))
    for id, key in store.sources.all_keys().items() if mail else ():
        passages = store.corpus.record.between(id, 0, NO_LIMIT) if key in mail else ()
        for _, of_one_place in groupby(passages, lambda passage: passage.location):
            if subject := _SUBJECT.search(text := "\n".join(passage.text for passage in of_one_place)):
                yield key, topic_of(subject[1]), text
