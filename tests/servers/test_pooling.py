"""PostgreSQL behind PgBouncer's transaction pooling, and waits for its locks."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest

from memorybot import Memorybot
from memorybot.config import load_settings
from memorybot.storage.sql.postgres import PostgresRecords
from tests.storage.test_contract import *  # noqa: F403
from tests.storage.test_waiting import wait_for
from tests.support.chat import files_holding, write
from tests.support.servers import PgBouncer


@pytest.fixture(scope="module")
def pooler(server):
    with closing(PgBouncer(server("postgres").start())) as pooler:
        yield pooler.start()


@pytest.fixture
def backend(pooler, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", pooler.settings()["DATABASE_URL"])


@pytest.fixture
def direct(backend, pooler):
    """A connection to the same database that goes round the pooler."""
    database = os.environ["DATABASE_URL"].rpartition("/")[2]
    with closing(psycopg.connect(pooler.postgres.url(database), autocommit=True)) as connection:
        yield connection


@pytest.fixture
def open_memory(backend, home):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(PostgresRecords(load_settings(home)))).open("memory", "")


def test_two_clients_repeat_their_queries(open_memory):
    clients = open_memory(), open_memory()
    for number in range(30):
        clients[number % 2].set_meta("n", str(number))
        assert clients[1 - number % 2].meta("n") == str(number)


def test_a_lock_has_one_holder(open_memory):
    first, second = open_memory(), open_memory()
    lock, other = first.lock("a"), first.lock("b")
    assert (second.lock("a"), first.lock("a"), second.lock("b")) == (None, None, None)
    lock.release()
    assert (bool(second.lock("a")), second.lock("b")) == (True, None)
    lock.release()  # a second time changes nothing
    other.release()
    assert (first.lock("a"), bool(second.lock("b"))) == (None, True)


def test_clients_that_race_for_a_lock_never_share_it(open_memory):
    def count(client):
        for _ in range(15):
            lock = wait_for(lambda: client.lock("counter"))
            client.set_meta("n", str(int(client.meta("n") or 0) + 1))
            lock.release()

    clients = [open_memory() for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(count, clients))
    assert clients[0].meta("n") == "45"


def test_many_locks_hold_one_connection_and_no_snapshot(open_memory, direct):
    client = open_memory()
    locks = [client.lock(str(number)) for number in range(10 * PgBouncer.POOL_SIZE)]
    held = "SELECT backend_xmin, backend_xid FROM pg_stat_activity WHERE state = 'idle in transaction' AND datname = %s"
    assert direct.execute(held, [direct.info.dbname]).fetchall() == [(None, None)]
    for lock in locks:
        lock.release()
    wait_for(lambda: not direct.execute(held, [direct.info.dbname]).fetchall())


def test_a_lock_ends_with_its_process_and_not_with_an_idle_timeout(direct, open_memory):
    direct.execute(f"ALTER DATABASE {direct.info.dbname} SET idle_in_transaction_session_timeout = '1s'")
    code = """import time; from memorybot.config import *; from memorybot.storage.sql.postgres import PostgresRecords
lock = PostgresRecords(load_settings(find_home())).open("memory", "").lock("a"); time.sleep(1.5); print(); input()"""
    client = open_memory()
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        assert client.lock("a") is None
        holder.kill()
    wait_for(lambda: client.lock("a"))


def test_locks_hold_again_after_the_pooler_restarts(open_memory, pooler):
    first, second = open_memory(), open_memory()
    first.lock("a")
    pooler.stop()
    pooler.start()
    assert first.lock("b")
    assert (second.lock("a"), second.lock("b")) == (None, None)


def test_erasing_reaches_the_files_and_leaves_nothing_in_the_sessions(direct, open_chat, pooler, tmp_path):
    def on_disk():
        direct.execute("CHECKPOINT")
        (number,) = direct.execute("SELECT oid FROM pg_database WHERE datname = current_database()").fetchone()
        return files_holding(pooler.postgres.folder / "data" / "base" / str(number), "I know Zarquon")

    chat = open_chat()
    chat("I know Zarquon.", "Kept.")
    with Memorybot(tmp_path / "other") as other:
        other.add(write(tmp_path / "a.txt", "Herons"))
        assert other.session().transcript(9) == []  # the conversation is the first home's
        direct.execute("ANALYZE")
        assert on_disk()
        assert "Erased" in chat("/forget zarquon")
        assert on_disk() == []
    chat.close()
    left = "SELECT name FROM pg_settings WHERE source = 'session' UNION SELECT name FROM pg_prepared_statements"
    with ExitStack() as stack:  # an open transaction on each of the pool's sessions
        clients = [stack.enter_context(psycopg.connect(os.environ["DATABASE_URL"])) for _ in range(PgBouncer.POOL_SIZE)]
        assert [row for client in clients for row in client.execute(left).fetchall()] == []


def test_a_wait_for_a_locked_table_is_announced(open_memory, direct, caplog):
    client = open_memory()
    (schema,) = direct.execute("SELECT schema FROM memorybot.records").fetchone()
    with ThreadPoolExecutor(1) as pool:
        with direct.transaction():
            direct.execute(f"LOCK {schema}.meta")
            reading = pool.submit(client.meta, "format")
            wait_for(lambda: "Waiting for PostgreSQL at" in caplog.text)
        assert reading.result()
