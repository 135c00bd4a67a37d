"""Looks after the files that were added as copies, from outside docs/ and the followed folders."""

import os
from collections.abc import Sequence

from memorybot.documents.sync.changes import Changes
from memorybot.storage.sql.documents import SourceEntry


def check_copies(changes: Changes, entries: Sequence[SourceEntry]) -> None:
    for entry in entries:
        if not os.path.isfile(entry.key):
            changes.missing.append(entry)
        elif changes.depth != "followed":
            changes.check(entry, entry.key, is_copy=True)
