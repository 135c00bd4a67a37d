"""What an erasure leaves beside a draft that is still being written, so that its writer does not undo the erasure.

A note holds no words, at most a salted hash of them, and goes when the draft has gone.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memorybot.retrieval.phrase import Fingerprint

_SUFFIX = ".erasures"


@dataclass(frozen=True)
class Erasures:
    """Those that a draft has lived through."""

    is_forgotten: bool = False  # it held forgotten words, so it goes nowhere
    is_reset: bool = False  # its conversation was erased, which leaves the daily log
    phrases: Sequence[Fingerprint] = ()  # forgotten words that it did not hold then

    def are_in(self, text: str) -> bool:
        return any(phrase.is_in(text) for phrase in self.phrases)


class ErasureNotes:
    """The notes on one question. All its drafts share them, since their names begin with its time."""

    def __init__(self, draft: Path) -> None:
        self.path = draft.with_name(draft.stem.rpartition("-")[0] + _SUFFIX)

    def add(self, user: str, **note: object) -> None:
        """Add what `read` takes: `is_forgotten`, a `phrase`, or the `store` that was reset, which is None for all."""
        with self.path.open("a", encoding="ascii") as file:
            print(f"\n{json.dumps({'user': user, **note})}", file=file)  # a full disk may have cut the last line
        _delete_if_unused(self.path)

    def read(self, user: str, store: str = "") -> Erasures:
        notes: list[dict[str, Any]] = []
        with suppress(FileNotFoundError):
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError):
                    notes.append(json.loads(line))
        own = [note for note in notes if note["user"] == user]
        return Erasures(
            any("is_forgotten" in note for note in own),
            any(note["store"] in (None, store) for note in own if "store" in note),
            [Fingerprint(*note["phrase"]) for note in own if "phrase" in note],
        )

    def delete_if_unused(self) -> None:
        _delete_if_unused(self.path)


def delete_unused_notes(folder: Path) -> None:
    for path in folder.glob(f"*{_SUFFIX}"):
        _delete_if_unused(path)


def _delete_if_unused(path: Path) -> None:
    if path.exists() and not any(path.parent.glob(f"{path.stem}-*.jsonl")):
        path.unlink(missing_ok=True)
