"""Records in PostgreSQL: a schema each, and one table that says which is whose.

Nothing is left in a session between transactions, since behind a pooler the next one may be another client's.
"""

import re
import secrets
import selectors
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    MetaData,
    Table,
    Text,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, DisconnectionError
from sqlalchemy.schema import CreateSchema, DropSchema

from memorybot.config import Settings, make_private_folder
from memorybot.errors import SettingsError, StoreError, missing_extra
from memorybot.storage.files import delete_folder
from memorybot.storage.migrations import MIGRATIONS
from memorybot.storage.protocols import Kind
from memorybot.storage.sql.database import Database, Lock
from memorybot.storage.sql.home_id import home_id
from memorybot.storage.sql.postgres_locks import SCHEMA, Locks, lock_for_transaction, locks
from memorybot.storage.sql.schema import PERSONAL_COLUMNS, tables
from memorybot.storage.sql.waiting import Watchdog, patience
from memorybot.text import one_line

_records = Table(
    "records",
    MetaData(schema=SCHEMA),
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("schema", Text, nullable=False),
)
# How far `migrate` has copied each embedded record. It outlives the copy, which can be renamed or deleted.
_migrated = Table(
    "migrated", _records.metadata, Column("origin", Text, primary_key=True), Column("marks", JSON, nullable=False)
)
_SHORT_TIMEOUT_SECONDS = 3
# A host that has vanished is noticed within seconds, not after TCP's own quarter of an hour.
_CONNECT_OPTIONS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
_SIZE = text(
    "SELECT sum(pg_total_relation_size(c.oid)) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " WHERE n.nspname = :schema AND c.relkind = 'r'"
)
_PRIMARY_KEY = text(
    "SELECT quote_ident(conname) FROM pg_constraint WHERE conrelid = to_regclass(:table) AND contype = 'p'"
)
_LOCATION = text("SELECT current_database() || ' ' || oid FROM pg_namespace WHERE nspname = :schema")


class PostgresRecords:
    """The catalogue of the records on a PostgreSQL server, and the connection pool that they share."""

    def __init__(self, settings: Settings) -> None:
        try:
            url = make_url(settings.values["DATABASE_URL"])
        except (ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
            raise SettingsError(
                "DATABASE_URL is not a PostgreSQL address.", "Write it like postgresql://user@host/name."
            )
        if not find_spec("psycopg"):
            raise missing_extra("DATABASE_URL", "postgres")
        self.label = f"PostgreSQL at {(url.host or 'localhost').rpartition('@')[2]}:{url.port or 5432}"
        self._secret = (url.host or "").rpartition("@")[0]  # the end of a password whose @ is not escaped
        self._settings = settings
        options = {name: value for name, value in _CONNECT_OPTIONS.items() if name not in url.query}
        self._engine = create_engine(
            url.set(drivername="postgresql+psycopg").difference_update_query(["pgbouncer"]),  # a flag of Prisma's
            connect_args={**options, "prepare_threshold": None},  # a prepared statement stays in its session
            isolation_level="AUTOCOMMIT",  # `transaction` begins them itself
            pool_size=10,
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "checkout", _ping)
        self.home = home_id(settings)
        self.locks = Locks(self.connect)
        self._watchdog = Watchdog(f"{self.label}: it is busy, or another program holds a lock there")
        event.listen(self._engine, "before_cursor_execute", self._watchdog.begin)
        event.listen(self._engine, "after_cursor_execute", self._watchdog.end)
        event.listen(self._engine, "handle_error", self._watchdog.end)
        try:
            with self.transaction(SCHEMA) as connection:
                if not inspect(connection).has_schema(SCHEMA):
                    connection.execute(CreateSchema(SCHEMA))
                _records.metadata.create_all(connection)
                locks.create(connection, checkfirst=True)
        except BaseException:
            self.close()
            raise

    def names(self, kind: Kind) -> list[str]:
        with self.connect() as connection:
            return list(connection.scalars(select(_records.c.name).where(_records.c.kind == kind)))

    def find(self, kind: Kind, name: str) -> str | None:
        with self.connect() as connection:
            schema: str | None = connection.scalar(select(_records.c.schema).filter_by(kind=kind, name=name))
        return schema

    def open(self, kind: Kind, name: str) -> Database:
        if not (schema := self.find(kind, name)):
            with self.transaction(SCHEMA) as connection:
                if not (schema := connection.scalar(select(_records.c.schema).filter_by(kind=kind, name=name))):
                    # Readable, and safe whatever the name. It stays when the store is renamed.
                    schema = f"memorybot_{re.sub('[^a-z0-9]', '_', (name or kind).lower())[:30]}_{secrets.token_hex(4)}"
                    connection.execute(CreateSchema(schema))
                    connection.execute(_records.insert().values(kind=kind, name=name, schema=schema))
        return PostgresDatabase(self, schema, self._folder(kind, schema))

    def rename(self, kind: Kind, old: str, new: str) -> None:
        with self.transaction(SCHEMA) as connection:
            connection.execute(_records.update().filter_by(kind=kind, name=old).values(name=new))

    def delete(self, kind: Kind, name: str) -> None:
        if schema := self.find(kind, name):
            # The indexes go first: if they cannot, the record is still there to be deleted again.
            delete_folder(self._folder(kind, schema))
            with self.transaction(schema) as connection:
                connection.execute(_records.delete().filter_by(schema=schema))
                connection.execute(DropSchema(schema, cascade=True, if_exists=True))
            delete_folder(self._folder(kind, schema))  # a search may have rebuilt them meanwhile

    def finish_deletions(self) -> None:
        """Do nothing, since a record's files are deleted before it is."""

    def watermarks(self, origin: Database) -> dict[str, int]:
        """By table, the highest id of an embedded record that `migrate` has copied."""
        with self.connect() as connection:
            return connection.scalar(select(_migrated.c.marks).filter_by(origin=self.home + origin.meta("uuid"))) or {}

    def set_watermarks(self, origin: Database, marks: dict[str, int]) -> None:
        key = self.home + origin.meta("uuid")
        with self.transaction(SCHEMA) as connection:
            connection.execute(_migrated.delete().filter_by(origin=key))
            connection.execute(_migrated.insert().values(origin=key, marks=marks))

    def close(self) -> None:
        self.locks.close()
        self._watchdog.close()
        self._engine.dispose()

    @contextmanager
    def connect(self, schema: str | None = None) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection.execution_options(schema_translate_map={None: schema})
        except DBAPIError as error:
            detail = one_line(str(error.orig).partition("\n")[0], 200)
            detail = detail.replace(f"{self._secret}@", "") if self._secret else detail
            raise StoreError(f"Cannot use {self.label}: {detail}.", "Check the server and DATABASE_URL.") from None

    @contextmanager
    def transaction(self, schema: str) -> Iterator[Connection]:
        """Begin a transaction as a schema's only writer, so that changes commit in the order of their numbers."""
        with self.begin(schema, patience()) as connection:
            lock_for_transaction(connection, schema)
            yield connection

    @contextmanager
    def begin(self, schema: str, lock_seconds: float) -> Iterator[Connection]:
        """Begin a transaction that waits so long for a lock."""
        with self.connect(schema) as connection:
            try:
                connection.exec_driver_sql("BEGIN")
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{lock_seconds}s'")
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                connection.invalidate()  # which rolls back, also after an interrupt in the middle of a statement
                raise

    def _folder(self, kind: Kind, schema: str) -> Path:
        return (self._settings.memory_dir if kind == "memory" else self._settings.stores_dir) / ".shared" / schema


class PostgresDatabase(Database):
    """A record in one PostgreSQL schema."""

    def __init__(self, server: PostgresRecords, schema: str, folder: Path) -> None:
        self.folder = make_private_folder(folder)
        self.home = server.home
        self._server = server
        self._schema = schema
        if self._checked_format(f"The schema {schema} of {server.label}", schema) < len(MIGRATIONS):
            self._migrate(schema)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._server.connect(self._schema) as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._server.transaction(self._schema) as connection:
            yield connection

    def lock(self, name: str) -> Lock | None:
        return self._server.locks.take(f"{self._schema} {name}")

    def check(self) -> None:
        with self.read() as connection:
            for table in tables.sorted_tables:
                connection.execute(select(func.count()).select_from(table))

    def scrub(self) -> None:
        """Remove deleted rows from the tables' files. The server's write-ahead log and backups still keep them."""
        try:
            for table in PERSONAL_COLUMNS:
                # It waits for a reader such as pg_dump, and everyone else would wait behind it.
                with self._server.begin(self._schema, min(patience(), _SHORT_TIMEOUT_SECONDS)) as connection:
                    # CLUSTER writes the table anew as VACUUM FULL does, but within a transaction and its settings.
                    name = self._quoted(connection, table)
                    key = connection.scalar(_PRIMARY_KEY, {"table": name})
                    connection.exec_driver_sql(f"CLUSTER {name} USING {key}")
                    connection.exec_driver_sql(f"ANALYZE {name}")
        except StoreError as error:
            raise StoreError(error.message, "The rows are gone. The next start takes them out of its files.") from None

    def size(self) -> int:
        with self.read() as connection:
            return int(connection.scalar(_SIZE, {"schema": self._schema}) or 0)

    def location(self) -> str:
        with self.read() as connection:
            # A physical clone of the server differs only in its address.
            return f"{self._server.label} {connection.scalar(_LOCATION, {'schema': self._schema})}"

    def close(self) -> None:
        """Do nothing, since the connections belong to the shared pool."""

    def _quoted(self, connection: Connection, table: str) -> str:
        return ".".join(map(connection.dialect.identifier_preparer.quote, (self._schema, table)))


def _ping(connection: Any, *_: object) -> None:
    """Check a pooled connection, with a timeout. SQLAlchemy's own ping would wait for ever for a frozen server."""
    import psycopg

    link = connection.pgconn
    with suppress(psycopg.Error), selectors.DefaultSelector() as selector:
        link.send_query(b"")
        link.flush()
        selector.register(link.socket, selectors.EVENT_READ)
        results = iter(link.get_result, None) if selector.select(_SHORT_TIMEOUT_SECONDS) else ()
        if [result.status for result in results] == [psycopg.pq.ExecStatus.EMPTY_QUERY]:
            return
    raise DisconnectionError
