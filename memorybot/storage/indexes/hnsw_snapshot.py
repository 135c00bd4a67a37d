"""The vector index on disk: hnswlib's file, and a manifest with a checksum over both."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import hnswlib

from memorybot.config import make_private_folder
from memorybot.storage.files import file_checksum
from memorybot.storage.indexes.owners import Owners
from memorybot.storage.protocols import ChangeLog, Position

_GRAPH = "graph.hnsw"
_MANIFEST = "manifest"
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError)


@dataclass(frozen=True)
class Snapshot:
    graph: Any
    owners: Owners
    position: Position
    erasure: str  # the last one whose vectors the graph no longer holds
    deleted: list[int]  # the ids whose vectors it holds, although they are marked as deleted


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


def load_snapshot(folder: Path, log: ChangeLog) -> Snapshot | None:
    """The snapshot in a folder, if it is sound and of this record."""
    try:
        checksum, text = _read_manifest(folder)
        # hnswlib follows a damaged file's links, and takes any dimensions, without checking them.
        if checksum != _checksum(text, folder / _GRAPH):
            return None
        manifest = json.loads(text)
        if not log.has_position(position := Position(**manifest["position"])):
            return None
        owners = Owners()
        for user, store, ids in manifest.pop("members"):
            owners.add((user, store), ids)
        graph = hnswlib.Index(space="ip", dim=manifest["dimensions"])
        graph.load_index(str(folder / _GRAPH), max_elements=with_headroom(manifest["count"]))
        if "deleted" not in manifest:  # written by a release that never overwrote a vector
            ids = graph.get_ids_list() if manifest["count"] > len(owners) else []
            manifest |= {"erasure": "", "deleted": [id for id in ids if id not in owners]}
        return Snapshot(graph, owners, position, manifest["erasure"], manifest["deleted"])
    except _UNREADABLE:
        return None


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
