"""The checks before a file that the user named is written."""

from collections.abc import Callable
from pathlib import Path

from memorybot.dialog import Dialog
from memorybot.errors import MemorybotError
from memorybot.events import Events


def write_file(path: Path, example: str, write: Callable[[], Events], dialog: Dialog) -> Events:
    """Run `write` if the path can be a file, after a confirmation if it is one already."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise MemorybotError(f"Cannot write {path}.", f"Name a file, such as {example}, in a folder that exists.")
    yield from dialog.confirm(f"Replace {path}?", write) if path.exists() else write()
