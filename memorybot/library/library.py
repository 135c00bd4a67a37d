"""All the context stores of a home."""

import threading
from collections.abc import Callable
from pathlib import Path

from memorybot.library.names import store_names
from memorybot.library.store import ContextStore
from memorybot.models.providers import Models
from memorybot.stores.database import RECORD_FILE


class Library:
    def __init__(self, folder: Path, models: Callable[[], Models]) -> None:
        self._folder = folder
        self._models = models
        self._open: dict[str, ContextStore] = {}
        self._lock = threading.Lock()

    def names(self) -> list[str]:
        return [name for name in store_names(self._folder) if self.has(name)]

    def has(self, name: str) -> bool:
        return (self._folder / name / RECORD_FILE).is_file()

    def open(self, name: str) -> ContextStore:
        """The store of a name that `resolve_store_name` gave. It is created if need be."""
        with self._lock:
            if name in self._open and not self.has(name):  # the user emptied db/ meanwhile
                self._open.pop(name).database.close()
            if name not in self._open:
                self._open[name] = ContextStore(self._folder / name, self._models)
            return self._open[name]

    def close(self) -> None:
        for store in list(self._open.values()):
            store.database.close()
