"""`memorybot migrate`: from the embedded records and indexes to the servers that are set."""

from typing import TYPE_CHECKING

from memorybot.errors import SettingsError, StoreError
from memorybot.events import Events, Failure, Notice, Progress, Result
from memorybot.text import count
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.stores.backends import Backends
    from memorybot.stores.database import Database

_SERVERS = ("DATABASE_URL", "MILVUS_URI", "ZILLIZ_URI", "ELASTICSEARCH_URL")


def migrate(workspace: Workspace) -> Events:
    from memorybot.stores.protocols import KINDS

    if not workspace.settings.values.keys() & _SERVERS:
        raise SettingsError("No server is set.", "Set DATABASE_URL, MILVUS_URI or ELASTICSEARCH_URL, and run it again.")
    backends = workspace.backends
    for kind in KINDS:
        for name in sorted(backends.embedded.names(kind)):
            label = f"{kind} {name}".strip()
            try:
                origin = backends.embedded.open(kind, name)
                is_moving = backends.records is not backends.embedded
                target = backends.records.open(kind, name) if is_moving else origin
                if is_moving:
                    yield from _copy(label, origin, target)
                if kind != "table":  # which of its indexes a table uses, only its program knows
                    yield from _index(label, backends, target)
                origin.close()
            except StoreError as error:
                yield Failure(StoreError(f"The {label}: {error.message}", f"{error.hint} Running it again goes on."))
    if backends.records is not backends.embedded:
        yield Notice("The embedded records stay as they are, and are not used while DATABASE_URL is set.", quiet=True)


def _copy(label: str, origin: "Database", target: "Database") -> Events:
    from memorybot.stores.copying import copy_record, shortfall

    sizes = shortfall(origin, origin)
    amounts = ", ".join(count(total, name) for name, (total, _) in sizes.items()) or "nothing in it"
    # Once it is copied whole, what is removed on the server must not come back with another run.
    key = f"migrated {origin.meta('uuid')}"
    if target.meta(key) == amounts:
        yield Result(f"The {label} was copied before.")
        return
    for done, total in copy_record(origin, target):
        yield Progress(f"Copying the {label}", done, total)
    if lacking := [count(number, name) for name, (_, number) in shortfall(origin, target).items() if number]:
        raise StoreError(f"The server lacks {', '.join(lacking)}.", "It has other versions of those sources: /sync.")
    target.set_meta(key, amounts)
    yield Result(f"The {label} is in PostgreSQL: {amounts}, all counted there.")


def _index(label: str, backends: "Backends", record: "Database") -> Events:
    from memorybot.stores.checking import check_index

    for index in backends.remote_indexes(record):
        passages = yield from check_index(index, record)
        yield Result(f"The {label} has its {index.kind} on the server: {count(passages, 'passage')}.")
