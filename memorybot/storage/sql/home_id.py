"""The id of a home, which tells apart the homes that share a record."""

import json
import platform
import uuid
from pathlib import Path

from filelock import FileLock

from memorybot.config import Settings, make_private_folder, rewrite_private_file


def home_id(settings: Settings) -> str:
    """Read or create the home's id. A home that was moved on its machine keeps it, and a copy gets its own."""
    path = make_private_folder(settings.memory_dir) / "home-id"
    with FileLock(path.with_suffix(".lock")):
        id, machine, place = json.loads(path.read_bytes()) if path.exists() else ("", None, "")
        if place != str(path):
            was_moved = machine == platform.node() and not Path(place).exists()
            id = id if was_moved else uuid.uuid4().hex[:16]
            rewrite_private_file(path, json.dumps([id, platform.node(), str(path)]))
    return str(id)
