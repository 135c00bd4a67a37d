"""The vector index for a process that searches once or twice: it reads the snapshot's file, and loads no graph.

Comparing every vector takes about a tenth of the time of loading, next to no memory, and finds the exact nearest.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from memorybot.errors import IndexDownError
from memorybot.storage.indexes.hnsw import HnswIndex, changes_per_snapshot
from memorybot.storage.indexes.hnsw_snapshot import Manifest, graph_state, read_vectors, verified_manifest
from memorybot.storage.indexes.locks import index_lock
from memorybot.storage.protocols import ChangeLog, Scope, Vectors


class ScannedIndex(HnswIndex):
    """Scans the snapshot and the changes since. Where a snapshot has to be built or saved, it loads the graph."""

    def __init__(self, index_folder: Path) -> None:
        super().__init__(index_folder)
        self._scan: _Scan | None = None

    def catch_up(self, log: ChangeLog) -> Iterator[int]:
        scan, self._scan = self._scan, None
        if self._position is None and (head := log.head()).number:
            with index_lock(self._index_folder, self.kind):
                if not (scan and scan.is_on_disk() and log.has_position(scan.position)):
                    manifest = verified_manifest(self._folder, log)
                    scan = _Scan(self._folder, manifest) if manifest else None
            if scan and head.number - scan.saved_at < changes_per_snapshot(len(scan.owners)):
                scan.catch_up(log)
                self._scan = scan
                return
        yield from super().catch_up(log)

    def nearest(self, vector: Vectors, scope: Scope, limit: int) -> list[int]:
        if self._scan is None:
            return super().nearest(vector, scope, limit)
        with index_lock(self._index_folder, self.kind):
            if not self._scan.is_on_disk():
                raise IndexDownError(f"The index in {self._folder} was replaced during a search.", "Search again.")
            return self._scan.nearest(vector, scope, limit)

    def count(self) -> int:
        return len(self._scan.owners) if self._scan else super().count()


class _Scan:
    """A verified snapshot, and the vectors that came after it."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.owners, self.position, self.saved_at = manifest.owners, manifest.position, manifest.position.number
        self._folder = folder
        self._state = graph_state(folder)
        self._newer: dict[int, Vectors] = {}

    def is_on_disk(self) -> bool:
        return graph_state(self._folder) == self._state

    def catch_up(self, log: ChangeLog) -> None:
        for batch in log.since(self.position):
            new = (entry for entry in batch.entries if entry.id not in self.owners)
            self._newer |= {entry.id: np.frombuffer(entry.vector, "<f4") for entry in new}
            self.owners.apply(batch)
            self.position = batch.position

    def nearest(self, vector: Vectors, scope: Scope, limit: int) -> list[int]:
        parts = [(ids.copy(), vectors @ vector) for ids, vectors in read_vectors(self._folder)]
        parts += [(np.array([id]), np.array([other @ vector])) for id, other in self._newer.items()]
        ids, similarities = (np.concatenate(column) for column in zip(*parts, strict=True))
        owners, among = self.owners, scope.among
        visible = owners.ids_of(owners.allowed(scope)) if among is None else [id for id in among if id in owners]
        rows = np.flatnonzero(np.isin(ids, visible))
        return list(ids[rows[np.argsort(-similarities[rows])[:limit]]].tolist())
