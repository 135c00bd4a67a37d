"""The vector index: an hnswlib graph in memory, with a snapshot on disk now and then.

hnswlib only marks a deleted vector. After an erasure, `purge` overwrites such vectors in the snapshot. Other graphs in
memory go on with the marks, and none is saved until it is rid of the vectors too.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import hnswlib
import numpy as np

from memorybot.storage.files import delete_folder
from memorybot.storage.indexes.hnsw_snapshot import Snapshot, load_snapshot, save_snapshot, saved_erasure, with_headroom
from memorybot.storage.indexes.locks import index_lock
from memorybot.storage.indexes.owners import Owners
from memorybot.storage.protocols import Batch, ChangeLog, Position, Scope, Vectors

_M = 16  # links of each node
_EF_CONSTRUCTION = 80  # at 100,000 vectors, 128 builds half as long again and finds no more
# A larger graph needs a wider search to find 99% of the true nearest.
_EF_SEARCH = 150
_VECTORS_PER_EF = 300
# A start replays the changes since the snapshot at about a millisecond each. A large graph takes longer to save.
_CHANGES_PER_SNAPSHOT = 64
_VECTORS_PER_CHANGE = 400
_INSERTS_PER_OVERWRITE = 12  # in time: an overwrite also links the vector's neighbours anew
_STEPS_PER_COMPARISON = 5  # reading a vector out of the graph takes as long as this many steps of a search
_SMALL_GRAPH = 500  # is built on one thread, which is as quick and gives the same links each time
_VECTORS_PER_READ = 1_000


def changes_per_snapshot(vectors: int) -> float:
    """After how many changes a graph of this size is saved again."""
    return max(_CHANGES_PER_SNAPSHOT, vectors / _VECTORS_PER_CHANGE)


class HnswIndex:
    """A vector index in memory. It keeps no file open: a snapshot is read or written whole."""

    kind = "vectors"

    def __init__(self, index_folder: Path) -> None:
        self._index_folder = index_folder
        self._folder = index_folder / "vectors"
        self.was_rebuilt = False
        self._reset()

    def catch_up(self, log: ChangeLog) -> Iterator[int]:
        if self._position == (head := log.head()):
            return
        erasure = log.erasure()
        if not log.has_position(self._position) or self._should_take_purged_snapshot(head, erasure):
            self._load(log)
            self.was_rebuilt |= self._position is None and head.number >= _CHANGES_PER_SNAPSHOT
        # Deleted vectors stay in the graph. Once they are the greater part, a new graph is smaller and faster.
        if self._erasure == erasure and self._size() > 2 * len(self._owners) + 1_000:
            self._reset()
        yield from self._replay(log, erasure)
        if self._is_snapshot_due() and self._erasure != erasure and saved_erasure(self._folder) is None:
            self._drop_deleted(log)  # there is no purged snapshot to wait for
        if self._is_snapshot_due() and self._erasure == erasure:
            with index_lock(self._index_folder, self.kind):
                if self._erasure == log.erasure():  # or erased vectors would come back to the disk
                    self._save(log)

    def nearest(self, vector: Vectors, scope: Scope, limit: int) -> list[int]:
        if scope.among is not None:
            return self._nearest_of(vector, scope.among, limit)
        owners, found = self._owners, []
        visible = owners.count_of(allowed := owners.allowed(scope))
        # The less of the graph is visible, the more of it a search has to cross.
        is_few = visible < self._size() / 2 and _STEPS_PER_COMPARISON * visible**2 < self._ef() * self._size()
        if visible > limit and not is_few:
            is_allowed = None if visible == len(owners) else lambda id: owners.number_of(id) in allowed
            found = self._walk(vector, limit, is_allowed)
        return found or self._compare(vector, owners.ids_of(allowed), limit)

    def count(self) -> int:
        return len(self._owners)

    def erase(self) -> None:
        self._reset()
        with index_lock(self._index_folder, self.kind):
            delete_folder(self._folder)

    def purge(self, log: ChangeLog) -> None:
        with index_lock(self._index_folder, self.kind):
            if not self._adopt(load_snapshot(self._folder, log)):
                delete_folder(self._folder)
                return
        while log.has_position(self._position):
            self._drop_deleted(log)  # without the lock, so that nobody waits
            with index_lock(self._index_folder, self.kind), suppress(OSError):
                if self._erasure != log.erasure():
                    continue
                if self._save(log):
                    return
            break
        self.erase()  # nothing is left of it, or there is no room for a new snapshot

    def _nearest_of(self, vector: Vectors, ids: Collection[int], limit: int) -> list[int]:
        found = []
        if min(len(ids), len(self._owners)) > limit:
            # Only the wanted count towards a search's width, so a narrower one covers as much of the graph.
            found = self._walk(vector, limit, ids.__contains__, min(1, len(ids) / len(self._owners)))
        return found or self._compare(vector, [id for id in ids if id in self._owners], limit)

    def _walk(
        self, vector: Vectors, limit: int, is_allowed: Callable[[int], bool] | None, width: float = 1
    ) -> list[int]:
        """Search the graph. It gives nothing if fewer than `limit` are in reach, as among many equal vectors."""
        self._graph.set_ef(max(int(width * self._ef()), limit))
        try:
            labels, _ = self._graph.knn_query(vector, k=limit, num_threads=1, filter=is_allowed)
        except RuntimeError:
            return []
        return [int(label) for label in labels[0]]

    def _compare(self, vector: Vectors, ids: list[int], limit: int) -> list[int]:
        if len(ids) <= limit:
            return ids
        parts = (ids[start : start + _VECTORS_PER_READ] for start in range(0, len(ids), _VECTORS_PER_READ))
        similarities = np.concatenate([self._graph.get_items(part) @ vector for part in parts])
        return [ids[row] for row in np.argsort(-similarities)[:limit]]

    def _ef(self) -> int:
        return _EF_SEARCH + len(self._owners) // _VECTORS_PER_EF

    def _size(self) -> int:
        """The graph's nodes, with the deleted ones."""
        return int(self._graph.get_current_count()) if self._graph else 0

    def _reset(self) -> None:
        self._graph: Any = None
        self._position: Position | None = None
        self._owners = Owners()
        self._erasure = ""  # as in Snapshot
        self._deleted: list[int] = []
        self._unsaved = 0

    def _replay(self, log: ChangeLog, erasure: str) -> Iterator[int]:
        """Apply what is new in the log, given the record's last erasure as it was just before."""
        if self._position is None:
            self._erasure = erasure
        for batch in log.since(self._position):
            self._apply(batch)
            # An erasure's deletions reach the snapshot through `purge`.
            self._unsaved += len(batch.ids if self._erasure == erasure else batch.entries)
            yield batch.position.number

    def _apply(self, batch: Batch) -> None:
        self._position = None  # an interrupt half way leaves a graph that nothing may trust
        if new := [entry for entry in batch.entries if entry.id not in self._owners]:
            vectors = np.stack([np.frombuffer(entry.vector, "<f4") for entry in new])
            self._ensure_capacity(*vectors.shape)
            threads = 1 if self._graph.get_current_count() + len(new) < _SMALL_GRAPH else -1
            self._graph.add_items(vectors, [entry.id for entry in new], num_threads=threads)
        for id in self._owners.apply(batch):
            self._graph.mark_deleted(id)
            self._deleted.append(id)
        self._position = batch.position

    def _ensure_capacity(self, count: int, dimensions: int) -> None:
        if self._graph is None:
            self._graph = hnswlib.Index(space="ip", dim=dimensions)
            self._graph.init_index(count, M=_M, ef_construction=_EF_CONSTRUCTION)
        if (needed := self._size() + count) > self._graph.get_max_elements():
            self._graph.resize_index(with_headroom(needed))

    def _drop_deleted(self, log: ChangeLog) -> None:
        """Catch up, and overwrite the deleted vectors with zeros. Where that is quicker, build a new graph instead."""
        erasure = log.erasure()
        list(self._replay(log, erasure))
        # A graph that is a third empty is renewed here, before a turn has to do it at a half.
        if _INSERTS_PER_OVERWRITE * len(self._deleted) > len(self._owners) or self._size() > 1.5 * len(self._owners):
            self._reset()
            list(self._replay(log, erasure))
            return
        position, self._position = self._position, None
        for id in self._deleted:
            self._graph.add_items(np.zeros(self._graph.dim, np.float32), [id], num_threads=1)
            self._graph.mark_deleted(id)  # adding took the mark away
        self._position, self._erasure, self._deleted = position, erasure, []

    def _is_snapshot_due(self) -> bool:
        return self._unsaved >= changes_per_snapshot(len(self._owners))

    def _should_take_purged_snapshot(self, head: Position, erasure: str) -> bool:
        """Whether a graph from before an erasure has to be saved, or has lost so much that loading is quicker."""
        if self._erasure == erasure or self._position is None:
            return False
        is_far = head.number - self._position.number + len(self._deleted) > len(self._owners) / 4 + 1_000
        return (is_far or self._is_snapshot_due()) and saved_erasure(self._folder) == erasure

    def _save(self, log: ChangeLog) -> bool:
        if not (self._graph and self._position and log.has_position(self._position)):
            return False
        snapshot = Snapshot(self._graph, self._owners, self._position, self._erasure, self._deleted)
        if is_saved := save_snapshot(self._folder, snapshot):
            self._unsaved = 0
        return is_saved

    def _load(self, log: ChangeLog) -> None:
        """Load the snapshot if it is sound and of this record. Otherwise be empty, to be rebuilt."""
        with index_lock(self._index_folder, self.kind):
            self._reset()  # first, or two graphs would be in memory
            self._adopt(load_snapshot(self._folder, log))

    def _adopt(self, snapshot: Snapshot | None) -> bool:
        if snapshot:
            self._graph, self._owners, self._position = snapshot.graph, snapshot.owners, snapshot.position
            self._erasure, self._deleted, self._unsaved = snapshot.erasure, snapshot.deleted, 0
        return snapshot is not None
