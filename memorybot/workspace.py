"""The parts of one home that all its sessions share. Each is built, and imported, when first needed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from memorybot.background import Background
from memorybot.config import Settings, make_private_folder
from memorybot.documents.names import resolve_store_name, valid_names
from memorybot.errors import MemorybotError
from memorybot.events import Events, Notice, Steps, T
from memorybot.memory.daily_log import DailyLog
from memorybot.types import OWNER

if TYPE_CHECKING:
    from memorybot.documents.ingestion import Ingestion
    from memorybot.documents.stores import ContextStores
    from memorybot.memory.memory import Memory
    from memorybot.models.providers import Models
    from memorybot.models.tokens import TokenCounter
    from memorybot.storage.backends import Backends

Part = TypeVar("Part")


class Workspace:
    """An open home: its settings, models, stores and memory."""

    def __init__(self, settings: Settings, *, one_shot: bool = False) -> None:
        self.settings = settings
        self._one_shot = one_shot  # it is closed after one question or search
        self.daily_log = DailyLog(settings.home / "chat_logs")
        self._parts: dict[str, Any] = {}
        self._disclosed: set[str] = set()
        self._running: list[Background] = []
        self._lock = threading.RLock()
        make_private_folder(settings.home)
        if not settings.memory_dir.exists():  # only on first use: later on, a missing docs/ is worth a warning
            make_private_folder(settings.docs_dir)
            make_private_folder(settings.home / "prompts")

    @property
    def models(self) -> "Models":
        from memorybot.models.providers import Models

        return self._once(
            "models", lambda: Models(self.settings, self._disclose, lambda: self.memory.usage, self.tokens)
        )

    @property
    def tokens(self) -> "TokenCounter":
        from memorybot.models.tokens import TokenCounter

        return self._once("tokens", TokenCounter)

    @property
    def backends(self) -> "Backends":
        from memorybot.storage.backends import Backends

        return self._once("backends", lambda: Backends(self.settings, one_shot=self._one_shot))

    @property
    def stores(self) -> "ContextStores":
        from memorybot.documents.stores import ContextStores

        return self._once("stores", lambda: ContextStores(self.backends, lambda: self.models))

    @property
    def memory(self) -> "Memory":
        from memorybot.memory.memory import Memory

        return self._once("memory", lambda: Memory(self.backends, self.daily_log, lambda: self.models))

    def ingestion(self, store: str) -> "Ingestion":
        """Begin a batch of additions to a store."""
        from memorybot.documents.ingestion import Ingestion

        return Ingestion(self.stores.open(store), self.settings)

    def store_names(self) -> list[str]:
        """The stores' names. Embedded ones are listed from their folders, which spares a slow import."""
        if "DATABASE_URL" in self.settings.values:
            return self.stores.names()
        return valid_names(path.name for path in self.settings.stores_dir.glob("*/"))

    def resolve_store(self, name: str) -> str:
        return resolve_store_name(self.store_names(), name)

    def use_settings(self, settings: Settings) -> None:
        """Go on with other model settings."""
        with self._lock:
            self.settings = settings
            self._parts.pop("models", None)

    def run_in_background(self, work: Events, on_event: Callable[[], None] = lambda: None) -> Background:
        with self._lock:
            self._running = [*(job for job in self._running if not job.done), Background(work, on_event)]
            return self._running[-1]

    @contextmanager
    def alongside(self, work: Steps[T]) -> Iterator[Steps[T]]:
        """Start work in a thread. What this gives waits for it, with its events and its value."""
        values: list[T] = []

        def keep_value() -> Events:
            values.append((yield from work))

        def wait() -> Steps[T]:
            yield from job.follow()
            if not values:
                raise MemorybotError("The home was closed during a search.", "Ask again.")
            return values[0]

        job = self.run_in_background(keep_value())
        try:
            yield wait()
        finally:
            job.cancel()

    def close(self, wait: bool = True) -> None:
        """Stop background work and close the records.

        Only a process that then leaves at once may skip the wait: Python cannot shut down under native code.
        """
        while wait and (running := [job for job in self._running if not job.done]):
            running[0].cancel()
            running[0].wait()
        if "stores" in self._parts:
            self.stores.close()
        if "memory" in self._parts:
            for question in list(self.memory.drafts.held):
                question.close()
            self.backends.close_record(self.memory.database)
        if "backends" in self._parts:
            self.backends.records.close()

    def _once(self, name: str, build: Callable[[], Part]) -> Part:
        with self._lock:
            if name not in self._parts:
                self._parts[name] = build()
            part: Part = self._parts[name]
            return part

    def _disclose(self, host: str) -> Events:
        if host in self._disclosed:
            return
        if not self.memory.settings.get(OWNER, f"disclosed:{host}", False):
            yield Notice(f"Your messages and text from your documents are sent to {host}. This is said only once.")
            self.memory.settings.set(OWNER, f"disclosed:{host}", True)
        self._disclosed.add(host)
