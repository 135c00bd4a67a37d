"""One question with its files, in a session that ends with the answer."""

import os
from collections.abc import Sequence
from pathlib import Path

from memorybot.chat.state import SessionState
from memorybot.chat.turn import take_turn
from memorybot.events import Events, Steps
from memorybot.services.search import open_library
from memorybot.types import Answer

File = str | os.PathLike[str] | bytes  # a path, the name of a source, or a file's content


def may_point_at_store(question: str, files: Sequence[File]) -> bool:
    return "@" in question or any(map(_is_off_disk, files))


def answer_once(state: SessionState, question: str, attached: str, files: Sequence[File], marks: bool) -> Steps[Answer]:
    """Attach the files and take the turn. Without `marks`, the answer and its events have no citation marks."""
    try:
        for file in files:
            yield from _attach(state, file)
        turn = take_turn(state, question, attached)
        if not marks:
            from memorybot.chat.citation_marks import without_citation_marks

            turn = without_citation_marks(turn, lambda: state.last_turn.sources, f"{question}\n{attached}")
        return (yield from turn)
    finally:
        state.user.leave_conversation()


def _attach(state: SessionState, file: File) -> Events:
    """Have the turn point at a file or, if the disk has none of that name, at the store's source."""
    if isinstance(file, bytes):
        yield from state.files.attach(file)
        return
    if _is_off_disk(file):
        catalog = open_library(state.workspace, state.user.id, state.user.store_name).catalog
        if len(stored := catalog.named(os.fspath(file))) == 1:
            state.files.new.append(stored[0].key)
            return
    yield from state.files.attach(Path(os.path.expanduser(file)))


def _is_off_disk(file: File) -> bool:
    return not isinstance(file, bytes) and not Path(os.path.expanduser(file)).exists()
