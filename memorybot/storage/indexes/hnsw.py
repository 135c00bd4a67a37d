"""The vector index: an hnswlib graph in memory, with a snapshot on disk now and then."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import hnswlib
import numpy as np

from memorybot.config import make_private_folder
from memorybot.storage.files import delete_folder, file_checksum
from memorybot.storage.indexes.locks import index_lock
from memorybot.storage.protocols import Batch, ChangeLog, Position, Scope, Vectors

_M = 16  # links of each node
_EF_CONSTRUCTION = 80  # at 100,000 vectors, 128 builds half as long again and finds no more
# A larger graph needs a wider search to find 99% of the true nearest.
_EF_SEARCH = 150
_VECTORS_PER_EF = 300
# A start replays the changes since the snapshot at about a millisecond each. A large graph takes longer to save.
_CHANGES_PER_SNAPSHOT = 64
_VECTORS_PER_CHANGE = 400

Owner = tuple[str, str]  # user and store


class HnswIndex:
    """A vector index in memory. It keeps no file open: a snapshot is read or written whole."""

    kind = "vectors"

    def __init__(self, index_folder: Path) -> None:
        self._index_folder = index_folder
        self._folder = index_folder / "vectors"
        self.was_rebuilt = False
        self._reset()

    def catch_up(self, log: ChangeLog) -> Iterator[int]:
        if self._position == log.head():
            return
        if not log.has_position(self._position):
            self._reset()
            self._load_snapshot(log)
            self.was_rebuilt |= self._position is None and log.head().number >= _CHANGES_PER_SNAPSHOT
        # Deleted vectors stay in the graph. Once they are the greater part, a new graph is smaller and faster.
        if self._graph and self._graph.get_current_count() > 2 * len(self._owners) + 1_000:
            self._reset()
        for batch in log.since(self._position):
            self._apply(batch)
            yield batch.position.number
        if self._unsaved >= max(_CHANGES_PER_SNAPSHOT, len(self._owners) / _VECTORS_PER_CHANGE):
            self._save_snapshot(log)

    def nearest(self, vector: Vectors, scope: Scope, limit: int) -> list[int]:
        if scope.among is not None:
            return self._nearest_of(vector, scope.among, limit)
        allowed = {owner for owner, ids in self._members.items() if ids and scope.allows(*owner)}
        visible = sum(len(self._members[owner]) for owner in allowed)
        is_allowed = None if visible == len(self._owners) else lambda id: self._owners[id] in allowed
        found = self._walk(vector, limit, is_allowed) if visible > limit else []
        return found or self._compare(vector, [id for owner in allowed for id in self._members[owner]], limit)

    def count(self) -> int:
        return len(self._owners)

    def erase(self) -> None:
        self._reset()
        with index_lock(self._index_folder, self.kind):
            delete_folder(self._folder)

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
        self._graph.set_ef(max(int(width * (_EF_SEARCH + len(self._owners) // _VECTORS_PER_EF)), limit))
        try:
            labels, _ = self._graph.knn_query(vector, k=limit, num_threads=1, filter=is_allowed)
        except RuntimeError:
            return []
        return [int(label) for label in labels[0]]

    def _compare(self, vector: Vectors, ids: list[int], limit: int) -> list[int]:
        if len(ids) <= limit:
            return ids
        return [ids[row] for row in np.argsort(-(self._graph.get_items(ids) @ vector))[:limit]]

    def _reset(self) -> None:
        self._graph: Any = None
        self._position: Position | None = None
        self._owners: dict[int, Owner] = {}
        self._members: dict[Owner, set[int]] = defaultdict(set)
        self._unsaved = 0

    def _apply(self, batch: Batch) -> None:
        self._position = None  # an interrupt half way leaves a graph that nothing may trust
        present = {entry.id for entry in batch.entries}
        if new := [entry for entry in batch.entries if entry.id not in self._owners]:
            vectors = np.stack([np.frombuffer(entry.vector, "<f4") for entry in new])
            self._ensure_capacity(*vectors.shape)
            self._graph.add_items(vectors, [entry.id for entry in new])
        for id in batch.ids:
            if id in self._owners:
                self._members[self._owners.pop(id)].discard(id)
                if id not in present:
                    self._graph.mark_deleted(id)
        for entry in batch.entries:
            self._owners[entry.id] = (entry.user, entry.store)
            self._members[entry.user, entry.store].add(entry.id)
        self._unsaved += len(batch.ids)
        self._position = batch.position

    def _ensure_capacity(self, count: int, dimensions: int) -> None:
        if self._graph is None:
            self._graph = hnswlib.Index(space="ip", dim=dimensions)
            self._graph.init_index(count, M=_M, ef_construction=_EF_CONSTRUCTION)
        needed = self._graph.get_current_count() + count
        if needed > self._graph.get_max_elements():
            self._graph.resize_index(_with_headroom(needed))

    def _save_snapshot(self, log: ChangeLog) -> None:
        with index_lock(self._index_folder, self.kind):
            if not (self._graph and self._position and log.has_position(self._position)):
                return  # erased meanwhile: these vectors must not come back to the disk
            graph_file = make_private_folder(self._folder) / "graph.new"
            self._graph.save_index(str(graph_file))
            # hnswlib reports no failure to write, such as a full disk.
            if not graph_file.is_file() or graph_file.stat().st_size != self._graph.index_file_size():
                graph_file.unlink(missing_ok=True)
                return
            manifest = json.dumps(
                {
                    "position": asdict(self._position),
                    "dimensions": self._graph.dim,
                    "count": self._graph.get_current_count(),
                    "members": [[*owner, list(ids)] for owner, ids in self._members.items()],
                }
            ).encode()
            (self._folder / "manifest.new").write_bytes(b"%d\n%s" % (_checksum(manifest, graph_file), manifest))
            graph_file.replace(self._folder / "graph.hnsw")
            (self._folder / "manifest.new").replace(self._folder / "manifest")
        self._unsaved = 0

    def _load_snapshot(self, log: ChangeLog) -> None:
        """Load the snapshot if it is sound and of this record. Otherwise stay empty, to be rebuilt."""
        graph_file = self._folder / "graph.hnsw"
        with index_lock(self._index_folder, self.kind):
            try:
                checksum, _, text = (self._folder / "manifest").read_bytes().partition(b"\n")
                # hnswlib follows a damaged file's links, and takes any dimensions, without checking them.
                if int(checksum) != _checksum(text, graph_file):
                    return
                manifest = json.loads(text)
                position = Position(**manifest["position"])
                if not log.has_position(position):
                    return
                graph = hnswlib.Index(space="ip", dim=manifest["dimensions"])
                graph.load_index(str(graph_file), max_elements=_with_headroom(manifest["count"]))
                members = {(user, store): set(ids) for user, store, ids in manifest["members"]}
            except (OSError, ValueError, KeyError, TypeError, RuntimeError):
                return
        self._members.update(members)
        self._owners = {id: owner for owner, ids in members.items() for id in ids}
        self._graph, self._position = graph, position


def _with_headroom(count: int) -> int:
    return count + count // 4 + 1_000


def _checksum(manifest: bytes, graph_file: Path) -> int:
    return file_checksum(graph_file, zlib.crc32(manifest))
