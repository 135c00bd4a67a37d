"""An answer under way, and its file. Each piece is written before it is shown, so no kill or full disk loses it."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import IO

from memorybot.memory.citation_marks import MarkFilter
from memorybot.memory.citations import Citations
from memorybot.redaction import without_own_keys
from memorybot.text import cite, storable
from memorybot.types import Conversation, Message, Source


@dataclass
class Draft:
    """An answer under way. Its file has JSON lines: the question, its sources, each piece, and how it ended."""

    conversation: Conversation
    question: Message
    source_count: int
    log_lines: Sequence[str]  # its sources, for the daily log
    replaces: int  # the id of an older answer, or 0
    citations: str = ""
    pieces: list[str] = field(default_factory=list)
    is_whole: bool | None = None  # until the model has ended it
    file: IO[str] | None = None  # an answer that is not to be saved has none
    is_unchecked: bool = False  # set before `cite`, which keeps it
    path: Path | None = None  # while its file is there
    store_moves: int = 0  # how many renames and deletions of stores its conversation's store name takes into account
    erasures: dict[str, str] = field(default_factory=dict)  # and the id of its user's last erasure in each home
    is_erased: bool = False  # an erasure since then has kept it out of the record
    keeps_question: bool = False  # with no answer, the question alone is recorded, as unanswered
    given: Citations = field(default_factory=Citations)  # with their text, which the file does not have

    @property
    def text(self) -> str:
        return without_own_keys(storable("".join(self.pieces)))

    def add(self, piece: str) -> None:
        self._write(piece)
        self.pieces.append(piece)

    def withdraw(self, text: str) -> None:
        """Take back the text that was added last."""
        kept = "".join(self.pieces).removesuffix(text)
        self._write({"keep": len(kept)})
        self.pieces = [kept]

    def cite(self, sources: Sequence[Source], files: Sequence[str]) -> None:
        """Note all the sources that the answer has been given so far, and the conversation's attached files."""
        self.source_count = sources[-1].number if sources else 0
        self.log_lines = [f"[{source.number}] {cite(source.passage)}" for source in sources if not self.is_unchecked]
        self.given = Citations(tuple(sources), files, self.is_unchecked)
        self.citations = storable(self.given.to_json())
        self._write([self.source_count, self.log_lines, self.citations])

    def find_marks(self) -> set[int]:
        """The numbers that it cites. Notes which of the marks touch a word, since only the sources' text tells."""
        marks = MarkFilter(lambda: self.given.sources, self.question.text)
        marks.end(self.text)
        if marks.attached:
            self.citations = storable(replace(self.given, attached=marks.attached).to_json())
        return marks.cited

    def end(self, is_whole: bool) -> None:
        self._write(is_whole)
        self.is_whole = is_whole

    def begin(self, file: IO[str]) -> None:
        self.file, asked = file, self.question
        question = [asked.text, asked.time.isoformat(), asked.attached]
        first = [astuple(self.conversation), question, self.source_count, self.log_lines, self.replaces]
        print(json.dumps([*first, self.store_moves, self.erasures, self.keeps_question]), file=file, flush=True)

    def _write(self, value: object) -> None:
        if self.file and os.fstat(self.file.fileno()).st_size:  # an erasure empties the file
            print(json.dumps(value), file=self.file, flush=True)


def read_draft(path: Path) -> Draft | None:
    """Read a draft as far as it was written. None if a kill cut its first line, or an erasure emptied it."""
    draft = None
    with path.open("rb") as file, suppress(ValueError, TypeError):
        conversation, (text, time, attached), source_count, log_lines, replaces, *since = json.loads(file.readline())
        question = Message("user", text, datetime.fromisoformat(time), attached=attached)
        draft = Draft(Conversation(*conversation), question, source_count, log_lines, replaces, path=path)
        draft.store_moves, draft.erasures, *keeps = since or (0, {})  # earlier versions wrote none of these
        draft.keeps_question = any(keeps)
        for piece in map(json.loads, file):
            if isinstance(piece, str):
                draft.pieces.append(piece)
            elif isinstance(piece, dict):
                draft.pieces = ["".join(draft.pieces)[: piece["keep"]]]
            elif isinstance(piece, list):
                draft.source_count, draft.log_lines, draft.citations = piece
            else:
                draft.is_whole = piece
    return draft
