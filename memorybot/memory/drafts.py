"""Records exchanges. Each piece of an answer is in a file before it is shown, so no kill or full disk loses it."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from memorybot.config import make_private_folder
from memorybot.errors import StoreError, describe_os_error
from memorybot.memory.citations import Citations
from memorybot.memory.daily_log import DailyLog
from memorybot.redaction import without_own_keys
from memorybot.storage.files import change_files
from memorybot.storage.sql.conversations import ConversationRecord
from memorybot.text import cite, storable
from memorybot.types import OWNER, Conversation, Message, Source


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

    @property
    def text(self) -> str:
        return without_own_keys(storable("".join(self.pieces)))

    def add(self, piece: str) -> None:
        self._write(piece)
        self.pieces.append(piece)

    def cite(self, sources: Sequence[Source], files: Sequence[str]) -> None:
        """Note all the sources that the answer has been given so far, and the conversation's attached files."""
        self.source_count = sources[-1].number if sources else 0
        self.log_lines = [f"[{source.number}] {cite(source.passage)}" for source in sources if not self.is_unchecked]
        self.citations = storable(Citations(sources, files, self.is_unchecked).to_json())
        self._write([self.source_count, self.log_lines, self.citations])

    def end(self, is_whole: bool) -> None:
        self._write(is_whole)
        self.is_whole = is_whole

    def begin(self, file: IO[str]) -> None:
        self.file, asked = file, self.question
        question = [asked.text, asked.time.isoformat(), asked.attached]
        self._write([astuple(self.conversation), question, self.source_count, self.log_lines, self.replaces])

    def _write(self, value: object) -> None:
        if self.file:
            print(json.dumps(value), file=self.file, flush=True)


class Drafts:
    """The folder of drafts, from which exchanges go to the record and the daily log."""

    def __init__(self, folder: Path, conversations: ConversationRecord, log: DailyLog) -> None:
        self.is_behind = False  # one of this process could not be recorded
        self._folder = folder
        self._conversations = conversations
        self._log = log

    @contextmanager
    def open(self, conversation: Conversation, question: Message, replaces: int = 0) -> Iterator[Draft]:
        """Begin a draft. However the block ends, an answer that has any text goes to the record and the daily log."""
        draft = Draft(conversation, question, 0, (), replaces)
        path = make_private_folder(self._folder) / f"{question.time.timestamp():.6f}-{uuid.uuid4().hex}.jsonl"
        with _lock_draft(path):
            file = path.open("x", encoding="ascii")
            try:
                draft.begin(file)
                yield draft
            finally:
                with suppress(OSError):  # a write has failed already, and said so
                    file.close()
                try:
                    self._record(draft, path, datetime.now())
                finally:
                    if path.exists():
                        self.is_behind = True

    def recover(self) -> None:
        """Record the drafts that no process is writing."""
        self.is_behind = True
        for path in sorted(self._folder.glob("*.jsonl")):
            with suppress(Timeout, FileNotFoundError), _lock_draft(path):
                if draft := _read(path):
                    self._record(draft, path, datetime.fromtimestamp(path.stat().st_mtime), may_be_recorded=True)
                _delete(path)
        self.is_behind = False

    def _record(self, draft: Draft, path: Path, time: datetime, *, may_be_recorded: bool = False) -> None:
        conversation, question = draft.conversation, draft.question
        answer = Message(
            "assistant",
            draft.text,
            time.astimezone(),
            status="whole" if draft.is_whole else "cut",
            source_count=draft.source_count,
            citations=draft.citations,
        )
        try:
            if answer.text.strip():
                if draft.replaces and draft.is_whole is None:
                    self._conversations.add_failed_retry(conversation, draft.replaces, answer)
                elif draft.replaces:
                    self._conversations.replace_answer(conversation, draft.replaces, answer)
                elif not (may_be_recorded and self._conversations.has(conversation, question)):
                    self._conversations.append(conversation, [question, answer])
                if conversation.user == OWNER:  # the logs are the owner's to read
                    mark = "unchecked" if Citations.of_last([answer]).is_unchecked else ""
                    self._log.append(
                        conversation.store, question, answer, draft.log_lines, mark=mark, skip_duplicate=may_be_recorded
                    )
        except (StoreError, OSError) as error:
            cause = describe_os_error(error) if isinstance(error, OSError) else error
            raise StoreError(cause.message, f"{cause.hint} The last exchange is kept, and is recorded then.") from error
        _delete(path)


def _delete(path: Path) -> None:
    change_files("delete", path, lambda: path.unlink(missing_ok=True))


@contextmanager
def _lock_draft(path: Path) -> Iterator[None]:
    """Lock a draft, or raise Timeout if another process has. The lock's file goes when the draft has gone."""
    lock = path.with_suffix(".lock")
    try:
        with FileLock(lock, blocking=False, thread_local=False):
            yield
    finally:  # after the release, since Windows deletes no open file
        if not path.exists():
            with suppress(OSError):  # it is empty, and whoever has it open now deletes it in turn
                lock.unlink()


def _read(path: Path) -> Draft | None:
    """Read a draft as far as it was written. None if a kill cut its first line."""
    draft = None
    with path.open("rb") as file, suppress(ValueError, TypeError):
        conversation, (text, time, attached), source_count, log_lines, replaces = json.loads(file.readline())
        question = Message("user", text, datetime.fromisoformat(time), attached=attached)
        draft = Draft(Conversation(*conversation), question, source_count, log_lines, replaces)
        for piece in map(json.loads, file):
            if isinstance(piece, str):
                draft.pieces.append(piece)
            elif isinstance(piece, list):
                draft.source_count, draft.log_lines, draft.citations = piece
            else:
                draft.is_whole = piece
    return draft
