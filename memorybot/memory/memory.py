"""The one memory of a home: every user's conversations in every store."""

import secrets
import time
from collections.abc import Callable, Collection
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from memorybot.config import make_private_folder
from memorybot.events import Events, Progress, Steps
from memorybot.memory import excerpts
from memorybot.memory.recall import Excerpt, recall
from memorybot.models.providers import Models
from memorybot.retrieval.corpus import Corpus
from memorybot.retrieval.query import Query
from memorybot.stores.conversations import ConversationRecord
from memorybot.stores.database import Database
from memorybot.stores.protocols import Scope
from memorybot.stores.settings import SettingsRecord
from memorybot.stores.timeline import Timeline
from memorybot.types import Conversation

_RESUME_WITHIN_SECONDS = 12 * 3600


class Memory:
    def __init__(self, folder: Path, models: Callable[[], Models]) -> None:
        self.database = Database(folder)
        self.conversations = ConversationRecord(self.database)
        self.settings = SettingsRecord(self.database)
        self.corpus = Corpus(self.database, "The memory", models)
        self.scrub()

    def begin(self, user: str, store: str) -> Conversation:
        """A new conversation. The record hears of it with its first exchange."""
        return Conversation(f"{datetime.now():%Y-%m-%d-%H%M}-{secrets.token_hex(3)}", user, store)

    def last(self, user: str, store: str, *, only_recent: bool) -> Conversation | None:
        conversation, updated = self.conversations.latest(user, store) or (None, 0.0)
        ended = self.settings.all(user).get(f"ended:{store}", 0.0)
        is_over = updated <= ended or time.time() - updated > _RESUME_WITHIN_SECONDS
        return None if only_recent and is_over else conversation

    def end_conversations(self, user: str, store: str) -> None:
        """Let the next start begin afresh too, even if nothing is said until then."""
        self.settings.set(user, f"ended:{store}", time.time())

    def claim(self, conversation: Conversation) -> FileLock | None:
        """A lock that keeps others out of a conversation, or None if one is in it. It ends with its process."""
        # Conversations share 4,096 lock files. A collision only starts a new conversation instead of resuming.
        name = sha256(f"{conversation.user}\n{conversation.name}".encode()).hexdigest()[:3]
        lock = FileLock(make_private_folder(self.database.folder / "open") / name, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def recall(
        self, query: Query, user: str, store: str, limit: int, excluded: Collection[int] = ()
    ) -> Steps[list[Excerpt]]:
        """Excerpts from up to `limit` conversations, without the `excluded` messages."""
        if limit == 0:
            return []
        yield from self.split_messages()
        return (yield from recall(self.corpus, Timeline(self.database), query, Scope(user), store, limit, excluded))

    def erase(self, user: str, store: str | None = None) -> None:
        self.conversations.erase(user, store)
        self.scrub()

    def scrub(self) -> None:
        """Finish an erasure, also one that a kill cut short: take its traces out of the files."""
        if self.database.meta("unscrubbed"):
            self.corpus.erase_indexes()
            self.database.scrub()
            self.database.set_meta("unscrubbed", "")

    def split_messages(self) -> Events:
        """Give passages to the messages that have none yet."""
        done, total = 0, self.conversations.count_unsplit(excerpts.VERSION)
        while done < total and (more := self.conversations.split_some(excerpts.VERSION, excerpts.split_message)):
            done += more
            if done < total:
                yield Progress("Splitting", done, total, "messages")
