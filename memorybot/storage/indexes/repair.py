"""Compares an index with its record, and rebuilds it if they differ."""

from memorybot.errors import StoreError
from memorybot.events import Progress, Steps
from memorybot.storage.protocols import Index
from memorybot.storage.sql.change_log import SqlChangeLog
from memorybot.storage.sql.database import Database
from memorybot.storage.sql.passages import PassageRecord
from memorybot.storage.sql.vectors import VectorRecord


def check_index(index: Index, record: Database) -> Steps[int]:
    """Catch an index up, and rebuild it if its count is wrong. Returns how many passages it holds."""
    log = SqlChangeLog(record, "vector" if index.kind == "vectors" else "text")
    for is_last_try in (False, True):
        head = None
        while head != log.head():  # the counts compare only if nobody wrote meanwhile
            head = log.head()
            for number in index.catch_up(log):
                yield Progress("Indexing", number, head.number)
            found, wanted = index.count(), PassageRecord(record).count()
            wanted -= len(VectorRecord(record).missing()) if index.kind == "vectors" else 0
        if found == wanted or is_last_try:
            break
        index.erase()
    if found != wanted:
        raise StoreError(f"Its index of {index.kind} has {found:,} passages of {wanted:,}, also after a rebuild.")
    return found
