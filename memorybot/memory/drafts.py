"""Records exchanges from their drafts, as if each had been recorded before any erasure or rename that overtook it."""

import os
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from weakref import WeakSet

from filelock import FileLock, Timeout

from memorybot.config import make_private_folder
from memorybot.errors import StoreError, describe_os_error
from memorybot.memory.citations import Citations
from memorybot.memory.daily_log import ERASED_NAME, DailyLog, entry_content
from memorybot.memory.draft import Draft, read_draft
from memorybot.memory.erasure_notes import ErasureNotes, Erasures, delete_unused_notes
from memorybot.retrieval.phrase import Fingerprint, Phrase
from memorybot.storage.files import change_files
from memorybot.storage.sql.conversations import ConversationRecord
from memorybot.storage.sql.database import WRITER_WAIT_SECONDS, Database
from memorybot.storage.sql.settings import SettingsRecord
from memorybot.storage.sql.store_moves import StoreMoves
from memorybot.types import OWNER, Conversation, Message


class Drafts:
    """The folder of drafts, from which exchanges go to the record and the daily log."""

    def __init__(self, memory_folder: Path, database: Database, moves: StoreMoves, log: DailyLog) -> None:
        self.is_behind = False  # one of this process could not be recorded
        self.held: WeakSet[HeldQuestion] = WeakSet()
        self._folder = memory_folder / "drafts"
        self._locks = memory_folder / "locks"
        self._home = database.home
        self._conversations = ConversationRecord(database)
        self._settings = SettingsRecord(database)
        self._moves = moves
        self._log = log
        self._recording = threading.Lock()  # spares this process's threads the polling of the file's lock

    @contextmanager
    def open(
        self,
        conversation: Conversation,
        moves_seen: int,
        question: Message,
        replaces: int = 0,
        *,
        keeps_question: bool = False,
    ) -> Iterator[Draft]:
        """Begin a draft. However the block ends, an answer that has any text goes to the record and the daily log.

        `moves_seen` is how many moves of stores there had been when the conversation's store had its name.
        """
        path = _writable(self._folder) / f"{question.time.timestamp():.6f}-{uuid.uuid4().hex}.jsonl"
        draft = Draft(conversation, question, 0, (), replaces, path=path, keeps_question=keeps_question)
        draft.store_moves, draft.erasures = moves_seen, self._last_erasures(conversation.user)
        with _lock_draft(path):
            file = path.open("x", encoding="ascii")
            try:
                draft.begin(file)
                yield draft
            finally:
                with suppress(OSError):  # a write has failed already, and said so
                    file.close()
                try:
                    self._record(draft, datetime.now())
                    _delete(path)
                finally:
                    draft.path = draft.file = None
                    if path.exists():
                        self.is_behind = True

    def recover(self) -> None:
        """Record the drafts that no process is writing."""
        self.is_behind = True
        for path in sorted(self._folder.glob("*.jsonl")):
            with suppress(Timeout, FileNotFoundError), _lock_draft(path):
                if draft := read_draft(path):
                    self._record(draft, datetime.fromtimestamp(path.stat().st_mtime), may_be_recorded=True)
                _delete(path)
        delete_unused_notes(self._folder)
        self.is_behind = False

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Let no other thread or process of this home record an exchange meanwhile."""
        with self._recording, ExitStack() as stack:
            lock = FileLock(_writable(self._locks) / "recording")
            try:
                stack.enter_context(lock.acquire(timeout=WRITER_WAIT_SECONDS, poll_interval=0.005))
            except Timeout:
                hint = "Try again when that has finished."
                raise StoreError("Another memorybot is writing to the memory.", hint) from None
            yield

    def count(self, user: str, phrase: Phrase) -> int:
        """How many of a user's questions that are not recorded yet hold the phrase, or have an answer that does."""
        return len({notes.path for _, draft, notes in self._under_way(user) if draft and _holds(draft, phrase)})

    def forgetting(self, user: str, phrase: Phrase) -> AbstractContextManager[None]:
        """Wrap the erasure of a phrase from the record, so that no draft brings it back."""

        def reach(draft: Draft | None, notes: ErasureNotes) -> bool:
            if draft and _holds(draft, phrase):
                notes.add(user, is_forgotten=True)
                return True
            is_over = draft and draft.is_whole is not None and not draft.text  # a question that got no answer
            if not is_over and not notes.read(user).is_forgotten:
                notes.add(user, phrase=Fingerprint.of(phrase))
            return bool(draft and phrase.is_in(draft.citations))

        return self._erasing(user, reach)

    def resetting(self, user: str, store: str | None) -> AbstractContextManager[None]:
        """Wrap the erasure of a user's conversations, in one store or in all, so that no draft brings one back."""

        def reach(draft: Draft | None, notes: ErasureNotes) -> bool:
            if is_reached := bool(not draft or store in (None, self._store_of(draft))):
                notes.add(user, store=store)
            return is_reached

        return self._erasing(user, reach)

    def forgetting_store(self, name: str) -> AbstractContextManager[None]:
        """Wrap the erasure of a former store's name, so that no draft that began there brings it back."""

        def reach(draft: Draft | None, notes: ErasureNotes) -> bool:
            if is_reached := bool(draft and draft.conversation.store == name):
                notes.add(OWNER, is_forgotten=True)
            return is_reached

        return self._erasing(OWNER, reach)

    def erasures_since(self, draft: Draft) -> Erasures:
        """What has been erased since a draft began. Where no note can have told it what, all counts as erased."""
        user = draft.conversation.user
        found = ErasureNotes(draft.path).read(user, self._store_of(draft)) if draft.path else Erasures()
        homes = {home for home, _ in self._last_erasures(user).items() - draft.erasures.items()}
        return replace(
            found,
            is_forgotten=found.is_forgotten or found.are_in(draft.question.text) or found.are_in(draft.text),
            is_reset=found.is_reset or bool(homes - {self._home} if draft.path else homes),
        )

    @contextmanager
    def _erasing(self, user: str, reach: Callable[[Draft | None, ErasureNotes], bool]) -> Iterator[None]:
        """`reach` leaves a draft its note, and returns whether its file has to be emptied."""

        def tell_drafts() -> None:
            self._settings.set(user, "erasures", self._last_erasures(user) | {self._home: uuid.uuid4().hex})
            for path, draft, notes in self._under_way(user):
                if reach(draft, notes) and draft:
                    with suppress(FileNotFoundError):
                        os.truncate(path, 0)

        with self.paused():
            tell_drafts()  # first, in case of a kill
            yield
            tell_drafts()  # and those that began meanwhile

    def _under_way(self, user: str) -> Iterator[tuple[Path, Draft | None, ErasureNotes]]:
        """A user's drafts, and the empty ones, which may be anybody's."""
        for path in self._folder.glob("*.jsonl"):
            try:
                draft = read_draft(path)
            except FileNotFoundError:
                continue
            if not draft or draft.conversation.user == user:
                yield path, draft, ErasureNotes(path)

    def _last_erasures(self, user: str) -> dict[str, str]:
        return dict(self._settings.get(user, "erasures", {}))

    def _store_of(self, draft: Draft) -> str:
        return self._moves.follow(draft.conversation.store, draft.store_moves).name

    def _record(self, draft: Draft, time: datetime, *, may_be_recorded: bool = False) -> None:
        if not (draft.text.strip() or draft.keeps_question):
            return
        try:
            with self.paused():
                self._save(draft, time, may_be_recorded)
        except (StoreError, OSError) as error:
            cause = describe_os_error(error) if isinstance(error, OSError) else error
            raise StoreError(cause.message, f"{cause.hint} The last exchange is kept, and is recorded then.") from error

    def _save(self, draft: Draft, time: datetime, may_be_recorded: bool) -> None:
        erasures, store = self.erasures_since(draft), self._moves.follow(draft.conversation.store, draft.store_moves)
        conversation, question = replace(draft.conversation, store=store.name), draft.question
        has_lost_question = draft.replaces and not self._conversations.has_id(draft.replaces)
        draft.is_erased = bool(erasures.is_forgotten or erasures.is_reset or has_lost_question)
        if not draft.text.strip():
            if not (draft.is_erased or self._conversations.has(conversation, question)):
                self._conversations.append(conversation, [replace(question, status="unanswered")])
            return
        draft.find_marks()
        answer = Message(
            "assistant",
            draft.text,
            time.astimezone(),
            status="whole" if draft.is_whole else "cut",
            source_count=draft.source_count,
            citations="" if erasures.are_in(draft.citations) else draft.citations,
        )
        if not draft.is_erased:
            self._add_answer(conversation, draft, answer, may_be_recorded)
        if conversation.user == OWNER and not (erasures.is_forgotten or has_lost_question):  # only the owner has logs
            is_name_erased = store.is_deleted and erasures.is_reset
            self._log.append(
                ERASED_NAME if is_name_erased else store.name,
                question,
                answer,
                [line for line in draft.log_lines if not erasures.are_in(entry_content(f"- {line}"))],
                mark="unchecked" if Citations.of_last([answer]).is_unchecked else "",
                skip_duplicate=may_be_recorded,
            )

    def _add_answer(self, conversation: Conversation, draft: Draft, answer: Message, may_be_recorded: bool) -> None:
        if draft.replaces and draft.is_whole is None:
            self._conversations.add_failed_retry(conversation, draft.replaces, answer)
        elif draft.replaces:
            self._conversations.replace_answer(conversation, draft.replaces, answer)
        else:
            self._conversations.add_exchange(conversation, draft.question, answer, once=may_be_recorded)


class HeldQuestion:
    """A question that a session holds, as a draft with no answer, so that an erasure elsewhere can reach it.

    One that `is_kept` goes to the record as unanswered if its turn ends without an answer, even by a kill.
    """

    def __init__(
        self, drafts: Drafts, conversation: Conversation, moves_seen: int, question: Message, *, is_kept: bool = False
    ) -> None:
        self._drafts = drafts
        self._open = ExitStack()
        self._draft = self._open.enter_context(drafts.open(conversation, moves_seen, question, keeps_question=is_kept))
        self.erasures = self._draft.erasures
        drafts.held.add(self)

    def is_erased(self) -> bool:
        erasures = self._drafts.erasures_since(self._draft)
        return erasures.is_forgotten or erasures.is_reset

    def end_answered(self) -> None:
        self._draft.keeps_question = False
        self.close()

    def record_unanswered(self) -> bool:
        """Record it if it is to be kept. Returns whether the record has it now."""
        with suppress(StoreError, OSError):  # the next recovery records it
            if self._draft.keeps_question and not self.is_erased():
                self._open.close()
                return not self._draft.is_erased
        return False

    def keep_for_retry(self) -> None:
        """Note that its turn has ended with no answer. A service has too many users to keep a file open for each."""
        with suppress(OSError):
            self._draft.end(is_whole=False)
        if self._draft.conversation.user != OWNER:
            self.close()

    def close(self) -> None:
        with suppress(StoreError, OSError):  # the next recovery deletes it
            self._open.close()


def _holds(draft: Draft, phrase: Phrase) -> bool:
    return phrase.is_in(draft.question.text) or phrase.is_in(draft.text)


def _writable(folder: Path) -> Path:
    """Create a folder. It is the first that a turn or an erasure writes to, so a read-only home is reported here."""
    if not os.access(existing := folder if folder.exists() else folder.parent, os.W_OK) and existing.exists():
        raise StoreError(f"Cannot write to {existing}.", "Make that folder writable.")
    return make_private_folder(folder)


def _delete(path: Path) -> None:
    change_files("delete", path, lambda: path.unlink(missing_ok=True))
    ErasureNotes(path).delete_if_unused()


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
