"""Named locks in PostgreSQL that end with their process, and that also hold behind a pooler such as PgBouncer.

A pooler lends a server's session for one transaction, so only a transaction's lock is safe. But a transaction for each
lock would use up the pool, since every open conversation has one. So a process keeps a single transaction open, with
an advisory lock on a random number. A named lock is a row with that number, and counts while the number is locked.
"""

import secrets
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from hashlib import sha256

from sqlalchemy import BigInteger, Column, Connection, MetaData, Table, func, literal, select, text
from sqlalchemy.dialects.postgresql import insert

from memorybot.errors import StoreError

SCHEMA = "memorybot"
locks = Table(
    "locks",
    MetaData(schema=SCHEMA),
    Column("name", BigInteger, primary_key=True, autoincrement=False),
    Column("holder", BigInteger, nullable=False),
    prefixes=["UNLOGGED"],  # no lock outlives a crash, so none needs to wait for the disk
)
_IS_ABANDONED = func.pg_try_advisory_xact_lock_shared(locks.c.holder)
_NO_TIMEOUTS = text(
    "SELECT set_config(name, '0', true) FROM pg_settings"
    " WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')"
)


@dataclass
class _Lock:
    release: Callable[[], None]


class Locks:
    """The locks that one connection pool holds."""

    def __init__(self, connect: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._connect = connect
        self._mutex = threading.RLock()
        self._held: dict[int, object] = {}
        self._holder = secrets.randbits(63)
        self._transaction = ExitStack()

    def take(self, name: str) -> _Lock | None:
        number, token = _number(name), object()
        with self._mutex:
            if number in self._held:
                return None
            try:
                self._lock_own_number()
                row = insert(locks).values(name=number, holder=self._holder)
                is_free = (locks.c.holder == self._holder) | _IS_ABANDONED
                row = row.on_conflict_do_update(index_elements=["name"], set_={"holder": self._holder}, where=is_free)
                with self._connect() as connection:
                    if connection.scalar(row.returning(locks.c.name)) is None:
                        return None
                self._held[number] = token
            finally:
                self._end_if_idle()
        return _Lock(lambda: self._release(number, token))

    def close(self) -> None:
        """Give up every lock. It takes no mutex, since leaving must not wait for a thread that the server holds up."""
        self._held.clear()
        self._end_if_idle()

    def _release(self, number: int, token: object) -> None:
        with self._mutex:
            if self._held.get(number) is not token:
                return
            del self._held[number]
            # That takes along a row that an interrupt or an outage left behind.
            unused = (locks.c.holder == self._holder) & locks.c.name.not_in(list(self._held))
            try:
                with suppress(StoreError), self._connect() as connection:
                    connection.execute(locks.delete().where(unused))
            finally:
                self._end_if_idle()

    def _end_if_idle(self) -> None:
        if not self._held:
            self._end_transaction()

    def _end_transaction(self) -> None:
        with suppress(StoreError):  # a connection that was lost has lost its lock
            self._transaction.pop_all().close()

    def _lock_own_number(self) -> None:
        """Open the transaction, unless it is open. After a lost connection, that restores what nobody has taken."""
        own = literal(self._holder, BigInteger)
        if self._held:
            with self._connect() as connection:
                if not connection.scalar(select(func.pg_try_advisory_xact_lock_shared(own))):
                    return
        self._end_transaction()
        with ExitStack() as stack:
            connection = stack.enter_context(self._connect())
            stack.callback(connection.invalidate)  # which ends the transaction without waiting for the server
            connection.execute(locks.delete().where(locks.c.holder != self._holder, _IS_ABANDONED))
            connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
            connection.execute(select(func.pg_advisory_xact_lock(own)))
            # Last, and without parameters: a query with them keeps its snapshot, and so erased rows, until the next.
            connection.execute(_NO_TIMEOUTS)
            self._transaction = stack.pop_all()


def lock_for_transaction(connection: Connection, name: str) -> None:
    connection.execute(select(func.pg_advisory_xact_lock(literal(_number(name), BigInteger))))


def _number(name: str) -> int:
    return int.from_bytes(sha256(name.encode()).digest()[:8], signed=True)
