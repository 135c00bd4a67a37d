"""All the context stores of a home."""

import threading
from collections.abc import Callable

from memorybot.documents.names import valid_names
from memorybot.documents.store import ContextStore
from memorybot.errors import StoreGoneError
from memorybot.models.providers import Models
from memorybot.storage.backends import Backends


class ContextStores:
    """Opens, renames and deletes stores, and keeps one open object for each."""

    def __init__(self, backends: Backends, models: Callable[[], Models]) -> None:
        self._backends = backends
        self._records = backends.records
        self._models = models
        self._open: dict[str, tuple[str | None, ContextStore]] = {}  # with where each was found
        self._used: set[str] = set()
        self._lock = threading.RLock()

    def names(self) -> list[str]:
        return valid_names(self._records.names("store"))

    def has(self, name: str) -> bool:
        return self._records.find("store", name) is not None

    def is_gone(self, name: str) -> bool:
        """Whether a store that this process has used is no longer there. The default one comes back when needed."""
        return name in self._used and name != self._backends.settings.default_store and not self.has(name)

    def check_not_gone(self, name: str) -> None:
        if self.is_gone(name):
            raise StoreGoneError(name)

    def mark_used(self, name: str) -> None:
        """Keep `open` from creating a store, also one that this process never had open under that name."""
        self._used.add(name)

    def allow_anew(self, name: str) -> None:
        """Let `open` create a store that is gone, since the user has asked for that."""
        self._used.discard(name)

    def open(self, name: str) -> ContextStore:
        """Open the store of a name that `resolve_store_name` gave. It creates a new one, but not one that is gone."""
        with self._lock:
            # The user may have emptied db/ meanwhile, or another home may have deleted it.
            if name not in self._open or self._open[name][0] != self._records.find("store", name):
                self._close_store(name)
                self.check_not_gone(name)
                store = ContextStore(name, self._backends, self._models)
                self._open[name] = self._records.find("store", name), store
            self._used.add(name)
            return self._open[name][1]

    def rename(self, old: str, new: str) -> None:
        with self._lock:
            if self._records is self._backends.embedded:  # the names of its indexes on servers follow its path
                self._erase_remote_indexes(old)
            self._close_store(old)
            self._records.rename("store", old, new)

    def delete(self, name: str) -> None:
        with self._lock:
            self._erase_remote_indexes(name)
            self._close_store(name)
            self._records.delete("store", name)

    def close(self) -> None:
        for _, store in list(self._open.values()):
            self._backends.close_record(store.database)

    def _erase_remote_indexes(self, name: str) -> None:
        if self._backends.has_index_server:  # without one, a damaged record can be deleted too
            for index in self._backends.remote_indexes(self.open(name).database):
                index.erase()

    def _close_store(self, name: str) -> None:
        """Close a store's record and indexes. Windows will not rename or delete their folder otherwise."""
        if name in self._open:
            self._backends.close_record(self._open.pop(name)[1].database)
