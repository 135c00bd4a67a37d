"""Records in PostgreSQL: a schema each, and one table that says which is whose."""

import re
import secrets
import selectors
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Connection,
    MetaData,
    Table,
    Text,
    create_engine,
    event,
    func,
    inspect,
    literal,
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
from memorybot.storage.sql.database import WRITER_WAIT_SECONDS, Database, Lock
from memorybot.storage.sql.home_id import home_id
from memorybot.storage.sql.schema import PERSONAL_COLUMNS, tables
from memorybot.text import one_line

_SCHEMA = "memorybot"
_records = Table(
    "records",
    MetaData(schema=_SCHEMA),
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
        self._engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={name: value for name, value in _CONNECT_OPTIONS.items() if name not in url.query},
            isolation_level="AUTOCOMMIT",  # `transaction` begins them itself
            pool_size=10,
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "checkout", _ping)
        self.home = home_id(settings)
        with self.transaction(_SCHEMA) as connection:
            if not inspect(connection).has_schema(_SCHEMA):
                connection.execute(CreateSchema(_SCHEMA))
            _records.metadata.create_all(connection)

    def names(self, kind: Kind) -> list[str]:
        with self.connect() as connection:
            return list(connection.scalars(select(_records.c.name).where(_records.c.kind == kind)))

    def find(self, kind: Kind, name: str) -> str | None:
        with self.connect() as connection:
            schema: str | None = connection.scalar(select(_records.c.schema).filter_by(kind=kind, name=name))
        return schema

    def open(self, kind: Kind, name: str) -> Database:
        if not (schema := self.find(kind, name)):
            with self.transaction(_SCHEMA) as connection:
                if not (schema := connection.scalar(select(_records.c.schema).filter_by(kind=kind, name=name))):
                    # Readable, and safe whatever the name. It stays when the store is renamed.
                    schema = f"memorybot_{re.sub('[^a-z0-9]', '_', (name or kind).lower())[:30]}_{secrets.token_hex(4)}"
                    connection.execute(CreateSchema(schema))
                    connection.execute(_records.insert().values(kind=kind, name=name, schema=schema))
        return PostgresDatabase(self, schema, self._folder(kind, schema))

    def rename(self, kind: Kind, old: str, new: str) -> None:
        with self.transaction(_SCHEMA) as connection:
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
        with self.transaction(_SCHEMA) as connection:
            connection.execute(_migrated.delete().filter_by(origin=key))
            connection.execute(_migrated.insert().values(origin=key, marks=marks))

    def close(self) -> None:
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
        with self.connect(schema) as connection:
            try:
                connection.exec_driver_sql("BEGIN")
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{WRITER_WAIT_SECONDS}s'")
                connection.execute(select(func.pg_advisory_xact_lock(_lock_number(schema))))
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
        number = _lock_number(f"{self._schema} {name}")
        with ExitStack() as stack:
            connection = stack.enter_context(self._server.connect())
            if not connection.scalar(select(func.pg_try_advisory_lock(number))):
                return None
            stack.callback(connection.execute, select(func.pg_advisory_unlock(number)))
            return _SessionLock(stack.pop_all())

    def check(self) -> None:
        with self.read() as connection:
            for table in tables.sorted_tables:
                connection.execute(select(func.count()).select_from(table))

    def scrub(self) -> None:
        """Remove deleted rows from the tables' files. The server's write-ahead log and backups still keep them."""
        try:
            with self.read() as connection:
                # It waits for a reader such as pg_dump, and everyone else would wait behind it.
                connection.exec_driver_sql(f"SET lock_timeout = '{_SHORT_TIMEOUT_SECONDS}s'")
                try:
                    for table in PERSONAL_COLUMNS:
                        connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {self._quoted(connection, table)}")
                finally:
                    connection.invalidate()  # with its setting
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


class _SessionLock:
    """An advisory lock, with the connection that holds it."""

    def __init__(self, holding: ExitStack) -> None:
        self._holding = holding

    def release(self) -> None:
        with suppress(StoreError):  # a connection that was lost has lost its lock
            self._holding.close()


def _lock_number(name: str) -> object:
    return literal(int.from_bytes(sha256(name.encode()).digest()[:8], signed=True), BigInteger)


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
