"""Another program has the record open: what waits for it says so, and the rest does not wait."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memorybot import Memorybot
from memorybot.errors import StoreError
from memorybot.storage.sql import waiting
from memorybot.storage.sql.sqlite import SqliteDatabase
from tests.support.chat import files_holding

READING = "BEGIN; SELECT * FROM meta"


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


@pytest.fixture(autouse=True)
def short_silence(monkeypatch):
    monkeypatch.setattr(waiting, "SILENT_SECONDS", 0.1)


def hold(folder, script):
    connection = sqlite3.connect(folder / "record.sqlite", isolation_level=None)
    connection.executescript(script)
    return closing(connection)


@pytest.mark.parametrize(
    "script",
    ["BEGIN IMMEDIATE", "PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE", f"PRAGMA journal_mode=DELETE; {READING}"],
)
def test_a_wait_names_the_file_once_and_ends_with_the_lock(tmp_path, caplog, script):
    def write():
        with closing(SqliteDatabase(tmp_path)) as record:
            record.set_meta("a", "b")
            return record.meta("a")

    SqliteDatabase(tmp_path).close()
    with ThreadPoolExecutor(1) as pool:
        with hold(tmp_path, script):
            writing = pool.submit(write)
            wait_for(lambda: caplog.messages)
            time.sleep(0.3)
        assert writing.result() == "b"
    (message,) = caplog.messages
    assert f"to unlock {tmp_path / 'record.sqlite'}" in message


def test_a_wait_has_an_end(tmp_path):
    record = SqliteDatabase(tmp_path)
    with (
        closing(record),
        hold(tmp_path, "BEGIN IMMEDIATE"),
        waiting.waiting_at_most(0.2),
        pytest.raises(StoreError, match="Another program"),
    ):
        record.set_meta("a", "b")


def test_ask_waits_once_and_keeps_the_exchange(home, caplog):
    with Memorybot() as bot:
        bot.ask("Hello")
        bot.search("hello", memory=True)  # which leaves nothing to be written before the answer
        with (
            hold(home / "memory", "BEGIN IMMEDIATE"),
            waiting.waiting_at_most(0.5),
            pytest.raises(StoreError, match="is kept"),
        ):
            bot.ask("I know Zarquon.")
    assert len(caplog.messages) == 1
    with Memorybot() as bot:
        assert bot.search("zarquon", memory=True, exact=True)


def test_a_reader_holds_up_an_erasure_but_no_later_turn(home, caplog, monkeypatch):
    with Memorybot() as bot:
        bot.ask("I know Zarquon.")
    with hold(home / "memory", READING):
        with Memorybot() as bot, waiting.waiting_at_most(0.5), pytest.raises(StoreError, match="still reading"):
            bot.forget("zarquon")
        assert "Waiting for another program to stop reading" in caplog.text
        monkeypatch.setattr(waiting, "SILENT_SECONDS", 2)
        caplog.clear()
        with Memorybot() as bot:
            assert bot.ask("Whom do I know?").text
        assert caplog.messages == []
    with Memorybot() as bot:
        assert bot.search("zarquon", memory=True, exact=True) == []
    assert files_holding(home / "memory", "Zarquon") == []


@pytest.mark.slow
def test_ask_says_what_it_waits_for_and_ctrl_c_loses_nothing(home, run, open_terminal):
    run("ask", "--no-save", "Hello")
    with hold(home / "memory", "BEGIN IMMEDIATE"):
        asking = open_terminal("-m", "memorybot", "ask", "I know Zarquon.")
        asking.wait_for("Waiting for another program")
        asking.process.sendintr()
        wait_for(lambda: not asking.process.isalive())
        assert "Waiting" not in run("search", "hello").stderr
    assert "Zarquon" in run("search", "--memory", "zarquon").stdout


@pytest.mark.slow
def test_the_chat_says_so_while_its_start_waits(home, run, open_terminal):
    run("ask", "Hello")
    with hold(home / "memory", "PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE"):
        chat = open_terminal()
        chat.wait_for("Waiting for another program")
    chat.enter("Hello again", "Noted.")
