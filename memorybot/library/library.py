"""All the context stores of a home."""

import shutil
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
            if not self.has(name):  # the user may have emptied db/ meanwhile
                self._let_go(name)
            if name not in self._open:
                self._open[name] = ContextStore(self._folder / name, self._models)
            return self._open[name]

    def rename(self, old: str, new: str) -> None:
        with self._lock:
            self._let_go(old)
            (self._folder / old).rename(self._folder / new)

    def delete(self, name: str) -> None:
        with self._lock:
            self._let_go(name)
            # Renamed first, so that a kill half way leaves no half of a store.
            doomed = self._folder / ".deleted"
            shutil.rmtree(doomed, ignore_errors=True)
            (self._folder / name).rename(doomed)
            doomed.unlink() if doomed.is_symlink() else shutil.rmtree(doomed)

    def _let_go(self, name: str) -> None:
        if name in self._open:
            self._open.pop(name).database.close()

    def close(self) -> None:
        for store in list(self._open.values()):
            store.database.close()
