"""The vector index on disk: hnswlib's file, and a manifest with a checksum over both."""

import json
import struct
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import hnswlib
import numpy as np
from numpy.typing import NDArray

from memorybot.config import make_private_folder
from memorybot.storage.files import file_checksum
from memorybot.storage.indexes.owners import Owners
from memorybot.storage.protocols import ChangeLog, Position, Vectors

_GRAPH = "graph.hnsw"
_MANIFEST = "manifest"
_HEADER = struct.Struct("=16x4Q48x")  # the count of nodes, the size of a row, and where its id and its vector begin
_ROWS_PER_READ = 256  # so few stay in the processor's cache
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError)


@dataclass(frozen=True)
class Snapshot:
    graph: Any
    owners: Owners
    position: Position
    erasure: str  # the last one whose vectors the graph no longer holds
    deleted: list[int]  # the ids whose vectors it holds, although they are marked as deleted


class Manifest(NamedTuple):
    position: Position
    owners: Owners
    dimensions: int
    nodes: int  # with the deleted ones
    erasure: str
    deleted: list[int] | None  # None from a release that never overwrote a vector


def save_snapshot(folder: Path, snapshot: Snapshot) -> bool:
    """Replace the snapshot in a folder. False if the graph could not be written."""
    graph, graph_file = snapshot.graph, make_private_folder(folder) / "graph.new"
    graph.save_index(str(graph_file))
    # hnswlib reports no failure to write, such as a full disk.
    if not graph_file.is_file() or graph_file.stat().st_size != graph.index_file_size():
        graph_file.unlink(missing_ok=True)
        return False
    manifest = json.dumps(
        {
            "position": asdict(snapshot.position),
            "dimensions": graph.dim,
            "count": graph.get_current_count(),
            "erasure": snapshot.erasure,
            "deleted": snapshot.deleted,
            "members": [[*owner, ids] for owner, ids in snapshot.owners.members()],
        }
    ).encode()
    (folder / "manifest.new").write_bytes(b"%d\n%s" % (_checksum(manifest, graph_file), manifest))
    graph_file.replace(folder / _GRAPH)
    (folder / "manifest.new").replace(folder / _MANIFEST)
    return True


def verified_manifest(folder: Path, log: ChangeLog) -> Manifest | None:
    """The manifest of the snapshot in a folder, if that is sound and of this record."""
    try:
        checksum, text = _read_manifest(folder)
        # hnswlib follows a damaged file's links, and takes any dimensions, without checking them.
        if checksum != _checksum(text, folder / _GRAPH):
            return None
        fields = json.loads(text)
        if not log.has_position(position := Position(**fields["position"])):
            return None
        owners = Owners()
        for user, store, ids in fields["members"]:
            owners.add((user, store), ids)
        erasure, deleted = fields.get("erasure", ""), fields.get("deleted")
        return Manifest(position, owners, fields["dimensions"], fields["count"], erasure, deleted)
    except _UNREADABLE:
        return None


def load_snapshot(folder: Path, log: ChangeLog) -> Snapshot | None:
    """The snapshot in a folder, if it is sound and of this record."""
    if (manifest := verified_manifest(folder, log)) is None:
        return None
    owners, deleted = manifest.owners, manifest.deleted
    try:
        graph = hnswlib.Index(space="ip", dim=manifest.dimensions)
        graph.load_index(str(folder / _GRAPH), max_elements=with_headroom(manifest.nodes))
    except _UNREADABLE:
        return None
    if deleted is None:
        deleted = [id for id in graph.get_ids_list() if id not in owners] if manifest.nodes > len(owners) else []
    return Snapshot(graph, owners, manifest.position, manifest.erasure, deleted)


def read_vectors(folder: Path) -> Iterator[tuple[NDArray[np.int64], Vectors]]:
    """The ids and the vectors of a verified snapshot, deleted ones too, in parts.

    hnswlib can only load a file whole, so this relies on the file's layout: a header, and then a row of one size for
    each node. Its version is bounded, and tests/test_library_internals.py checks the layout.
    """
    with (folder / _GRAPH).open("rb") as file:
        nodes, row_size, id_at, vector_at = _HEADER.unpack(file.read(_HEADER.size))
        formats = [np.dtype((np.float32, (id_at - vector_at) // 4)), np.dtype(np.int64)]
        row = np.dtype({"names": ["vector", "id"], "formats": formats, "offsets": [vector_at, id_at]})
        for start in range(0, nodes, _ROWS_PER_READ):
            rows = np.frombuffer(file.read(row_size * min(_ROWS_PER_READ, nodes - start)), row)
            yield rows["id"], rows["vector"]


def graph_state(folder: Path) -> tuple[int, int, int] | None:
    """A value that changes when the snapshot in a folder is replaced. None if there is none."""
    try:
        status = (folder / _GRAPH).stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def saved_erasure(folder: Path) -> str | None:
    """The `erasure` of the snapshot in a folder, without loading it. None if there is no snapshot."""
    try:
        return str(json.loads(_read_manifest(folder)[1]).get("erasure", ""))
    except _UNREADABLE:
        return None


def with_headroom(count: int) -> int:
    return count + count // 4 + 1_000


def _read_manifest(folder: Path) -> tuple[int, bytes]:
    checksum, _, text = (folder / _MANIFEST).read_bytes().partition(b"\n")
    return int(checksum), text


def _checksum(manifest: bytes, graph_file: Path) -> int:
    return file_checksum(graph_file, zlib.crc32(manifest))
