"""The one memory of a home: every user's conversations in every store."""

import secrets
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime

from memorybot.errors import StoreError
from memorybot.events import Events, Progress, Steps
from memorybot.memory import excerpts
from memorybot.memory.allowance import Allowance
from memorybot.memory.daily_log import DailyLog
from memorybot.memory.drafts import Drafts
from memorybot.memory.facts import Facts
from memorybot.memory.file_erasure import FileEraser
from memorybot.memory.recall import Excerpt, recall
from memorybot.memory.scrubbing import Scrubber
from memorybot.models.providers import Models
from memorybot.retrieval.corpus import Corpus
from memorybot.retrieval.phrase import Phrase
from memorybot.retrieval.query import Query
from memorybot.storage.backends import Backends
from memorybot.storage.files import attempt_all
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.clock import sort_before_now
from memorybot.storage.sql.conversations import ConversationRecord
from memorybot.storage.sql.database import Lock
from memorybot.storage.sql.erasure import ErasureRecord, Matches
from memorybot.storage.sql.facts import FactRecord
from memorybot.storage.sql.histories import HistoryRecord
from memorybot.storage.sql.settings import SettingsRecord
from memorybot.storage.sql.store_moves import StoreMoves
from memorybot.storage.sql.summaries import SummaryRecord
from memorybot.storage.sql.timeline import Timeline
from memorybot.storage.sql.usage import UsageRecord
from memorybot.storage.sql.waiting import waiting_at_most
from memorybot.types import OWNER, Conversation

_RESUME_WITHIN_SECONDS = 12 * 3600


class Memory:
    """Conversations, facts, summaries and settings, over one record. Opening it finishes what a kill left undone."""

    def __init__(self, backends: Backends, log: DailyLog, models: Callable[[], Models]) -> None:
        self._backends = backends
        self.database = backends.records.open("memory", "")
        self.conversations = ConversationRecord(self.database)
        self.summaries = SummaryRecord(self.database)
        self.settings = SettingsRecord(self.database)
        self.histories = HistoryRecord(self.database)
        self.usage = UsageRecord(self.database)
        self.erasure = ErasureRecord(self.database)
        self.corpus = Corpus(self.database, backends, "The memory", models)
        self.facts = Facts(FactRecord(self.database), self.corpus.embedding)
        self.files = FileEraser(backends.settings, log)
        self.store_moves = StoreMoves(self.database)
        self.drafts = Drafts(backends.settings.memory_dir, self.database, self.store_moves, log)
        self.indexing = threading.Lock()  # so that two sessions' upkeep does not embed the same messages
        self._scrubber = Scrubber(backends, self.database, self.files.erase)
        for finish in (self._scrubber.run_if_idle, backends.records.finish_deletions, self.drafts.recover):
            # The next start tries again, and doctor says why it fails.
            with suppress(StoreError, OSError), waiting_at_most():
                finish()

    def private_stores(self, user: str) -> set[str]:
        return set(self.settings.get(user, "private", ()))

    def set_private(self, user: str, store: str, is_private: bool) -> None:
        others = self.private_stores(user) - {store}
        self.settings.set(user, "private", sorted(others | {store} if is_private else others))

    def scope(self, user: str, store: str) -> Scope:
        """What a user can recall from within a store."""
        return Scope(user, frozenset(self.private_stores(user) - {store}))

    def within_walls(self, found: list[Excerpt], user: str, store: str) -> list[Excerpt]:
        """Check what a search found. Meanwhile, a private store may have got a name that its scope did not hide."""
        hidden = self.scope(user, store).hidden_stores
        return [excerpt for excerpt in found if excerpt.place.store not in hidden]

    def sort_before_now(self, user: str) -> None:
        """Call this before dating what a user says, in case the clock has been set back."""
        sort_before_now(self.database, user)

    def begin(self, user: str, store: str) -> Conversation:
        """A new conversation. The record hears of it with its first exchange."""
        return Conversation(f"{datetime.now():%Y-%m-%d-%H%M}-{secrets.token_hex(3)}", user, store)

    def last(self, user: str, store: str, *, only_recent: bool) -> Conversation | None:
        conversation, updated = self.conversations.latest(user, store) or (None, 0.0)
        ended = self.settings.get(user, f"ended:{store}", 0.0)
        if not (conversation and only_recent):
            return conversation
        # By its own date, which may be far ahead if the clock has been set back.
        ages = [abs(time.time() - one.time.timestamp()) for one in self.conversations.last_messages(conversation, 1)]
        is_over = updated <= ended or max(time.time() - updated, 0, *ages) > _RESUME_WITHIN_SECONDS
        return None if is_over else conversation

    def end_conversations(self, user: str, store: str) -> None:
        """Mark the store's conversations as ended, so that the next start begins a new one too."""
        self.sort_before_now(user)
        self.settings.set(user, f"ended:{store}", time.time())

    def has_ended(self, conversation: Conversation) -> bool:
        """Whether it is open nowhere, and no start would resume it."""
        if self.last(conversation.user, conversation.store, only_recent=True) == conversation:
            return False
        if lock := self.lock_conversation(conversation):
            lock.release()
        return lock is not None

    def lock_conversation(self, conversation: Conversation) -> Lock | None:
        """A lock that keeps others out of a conversation, or None if one is in it. It ends with its process."""
        return self.database.lock(f"conversation {conversation.user}\n{conversation.name}")

    def lock_upkeep(self, user: str) -> Lock | None:
        return self.database.lock(f"upkeep {user}")

    def recall(
        self, query: Query, scope: Scope, store: str, limit: int, excluded: Collection[int] = (), prompt_tokens: int = 0
    ) -> Steps[list[Excerpt]]:
        """What `/mc limit` recalls for a prompt of that budget, without the `excluded` messages."""
        allowance = Allowance.of(limit, prompt_tokens)
        found = yield from recall(self.corpus, Timeline(self.database), query, scope, store, allowance, excluded)
        return self.within_walls(found, scope.user, store)

    def forget(self, user: str, words: str) -> Matches:
        """Erase all that holds the words. For the owner, that includes the logs and the input history."""
        self.drafts.recover()
        phrase = Phrase(words, any_accents=True)
        self._scrubber.in_left_behind(lambda old: ErasureRecord(old).erase(user, phrase.is_in, words, False))
        with self.drafts.forgetting(user, phrase):
            erased = self.erasure.erase(user, phrase.is_in, words, has_files=user == OWNER)
        self._finish_own_erasure()
        return erased

    def erase(self, user: str, store: str | None = None) -> None:
        self.drafts.recover()
        self._scrubber.in_left_behind(lambda old: ConversationRecord(old).erase(user, store))
        with self.drafts.resetting(user, store):
            self.conversations.erase(user, store)
        self._finish_own_erasure()

    def last_erasure(self) -> str:
        """The id of the last erasure by any process. Text that was read under another id may quote what is erased."""
        return self.database.meta("erasure")

    def scrub(self) -> None:
        """Finish an erasure, also one that a kill cut short: take its traces out of the files."""
        attempt_all([self.finish_erasure, self._backends.records.finish_deletions])

    def split_messages(self) -> Events:
        """Give passages to the messages that have none yet."""
        done, total = 0, self.conversations.count_unsplit(excerpts.VERSION)
        while done < total and (more := self.conversations.split_some(excerpts.VERSION, excerpts.split_message)):
            done += more
            if done < total:
                yield Progress("Splitting", done, total, "messages")

    def finish_erasure(self) -> None:
        """Take the traces of all erasures out of the files, or raise."""
        self._scrubber.run()

    def follow_erasures(self) -> None:
        """Take what another home of a shared record has erased out of this home's indexes."""
        self._scrubber.run_if_idle(only_indexes=True)

    def _finish_own_erasure(self) -> None:
        """Finish an erasure, and then do what it would leave to the next turn."""
        self.finish_erasure()
        with suppress(StoreError, OSError):  # the erasure is done, and that turn reports what fails
            list(self.split_messages())
            self.corpus.refresh()
