"""Asks before an @ in a message reads a file that is not in the store."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from memorybot.chat.state import SessionState
from memorybot.dialog import YES_OR_NO
from memorybot.documents.mentions import find_mentions
from memorybot.errors import SourceError
from memorybot.events import Events, Notice, Question
from memorybot.text import some_of


def offer_outside_files(state: SessionState, message: str, then: Callable[[], Events]) -> Events:
    """Go on with `then`, after a question if the message points at such files. Only a terminal is ever asked."""
    paths: dict[str, Path] = {}
    if state.files.is_at_terminal and "@" in message:
        yield from state.restore_files()
        names = (mention.name for mention in find_mentions(message, state.library().catalog) if not mention.sources)
        paths = {name: Path(path).resolve() for name in names if os.path.isfile(path := os.path.expanduser(name))}
        state.files.aliases |= {name: str(path) for name, path in paths.items()}
    known = {source.key for source in state.library().catalog.by_id.values()} if paths else set()
    if not (outside := list(dict.fromkeys(path for path in paths.values() if str(path) not in known))):
        yield from then()
        return

    def answered(reply: re.Match[str]) -> Events:
        for path in outside if reply[1] else ():
            try:
                yield from state.files.read(path).notices
            except SourceError as error:
                yield Notice(str(error))
        yield from then()

    which = some_of(list(map(str, outside)), len(outside))
    question = Question(f"Read {which} for this conversation? It goes to the model, and is not stored.", ("yes", "no"))
    yield state.dialog.ask(question, YES_OR_NO, answered)
