"""Copies the embedded records and indexes to the servers that the settings name."""

from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING

from memorybot.errors import SettingsError, StoreError
from memorybot.events import Events, Failure, Notice, Progress, Result
from memorybot.text import count
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.storage.backends import Backends
    from memorybot.storage.protocols import Kind
    from memorybot.storage.sql.database import Database

_SERVERS = ("DATABASE_URL", "MILVUS_URI", "ZILLIZ_URI", "ELASTICSEARCH_URL")


def migrate(workspace: Workspace) -> Events:
    """Copy what the servers lack. It can be run again, also after it was cut short."""
    from memorybot.storage.protocols import KINDS

    if not workspace.settings.values.keys() & _SERVERS:
        raise SettingsError("No server is set.", "Set DATABASE_URL, MILVUS_URI or ELASTICSEARCH_URL, and run it again.")
    backends = workspace.backends
    for kind in KINDS:
        for name in sorted(backends.embedded.names(kind)):
            label = f"{kind} {name}".strip()
            there = workspace.resolve_store(name) if kind == "store" else name
            try:
                if backends.records is not backends.embedded:
                    with closing(backends.embedded.open(kind, name)) as origin:
                        yield from _copy(label, backends, origin, kind, there)
                # Which of its indexes a table uses, only its program knows.
                if kind != "table" and backends.records.find(kind, there):
                    with closing(backends.records.open(kind, there)) as record:
                        yield from _index(label, backends, record)
            except StoreError as error:
                yield Failure(StoreError(f"The {label}: {error.message}", f"{error.hint} Running it again goes on."))
    if backends.records is not backends.embedded:
        yield Notice("The embedded records stay as they are, and are not used while DATABASE_URL is set.", quiet=True)


def _copy(label: str, backends: "Backends", origin: "Database", kind: "Kind", name: str) -> Events:
    from memorybot.storage.sql.copying import RecordCopy, highest_ids, sizes
    from memorybot.storage.sql.postgres import PostgresRecords

    server = backends.records
    assert isinstance(server, PostgresRecords)
    marks, highest = server.watermarks(origin), highest_ids(origin)
    if marks and all(highest[table] <= marks[table] for table in highest):
        yield Result(f"The {label} was copied before, and has nothing new.")
        return
    copy = RecordCopy(origin, server.open(kind, name), marks)
    for done, total in copy.run():
        yield Progress(f"Copying the {label}", done, total)
    if lacking := copy.count_missing():
        raise StoreError(f"After the copy, the server lacks {_amounts(lacking)}.")
    server.set_watermarks(origin, highest)
    yield Result(f"The {label} is in PostgreSQL: {_amounts(sizes(origin)) or 'nothing in it'}, and nothing is lacking.")
    for index in backends.remote_indexes(origin):  # or they would keep what is later erased
        index.erase()


def _amounts(numbers: Mapping[str, int]) -> str:
    return ", ".join(count(number, name) for name, number in numbers.items() if number)


def _index(label: str, backends: "Backends", record: "Database") -> Events:
    from memorybot.storage.indexes.repair import check_index

    for index in backends.remote_indexes(record):
        passages = yield from check_index(index, record)
        yield Result(f"The {label} has its {index.kind} on the server: {count(passages, 'passage')}.")
