"""These take a minute or two, so `.ci/run` runs them and plain `pytest` leaves them out."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from memorybot import Memorybot
from tests.support.bulk_kills import BULK_STAGES, BulkOrdeal
from tests.support.kills import STAGES, Ordeal


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_all_that_was_acknowledged_is_there_exactly_once(provider, how):
    ordeal = Ordeal(provider, seed=1, how=how)
    for stage in STAGES * 4:
        ordeal.kill_during(stage)
    assert min(ordeal.acknowledged["source"], ordeal.acknowledged["whole answer"]) > 0


def test_bulk_work_that_was_killed_ends_as_if_it_had_not_been(provider):
    ordeal = BulkOrdeal(provider, seed=1)
    for stage in BULK_STAGES:
        ordeal.kill_during(stage)
        assert ordeal.acknowledged[f"item after {stage}"] > 0


def test_a_kill_during_a_change_of_format_leaves_the_old_one_whole(bot, handbook, home):
    bot.search("orchids")
    bot.close()
    script = """
import os
from memorybot import Memorybot
from memorybot.storage.migrations import MIGRATIONS

def half(connection):
    connection.exec_driver_sql("ALTER TABLE passages RENAME TO old_passages")
    os.kill(os.getpid(), 9)

MIGRATIONS.append(half)
Memorybot().search("orchids")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    with closing(sqlite3.connect(home / "memory" / "record.sqlite")) as record:
        assert record.execute("SELECT count(*) FROM passages").fetchone() == (0,)
    with Memorybot() as again:
        assert "ninth day" in again.search("orchids")[0].text


@pytest.mark.parametrize("module", ["memorybot.app", "click", "memorybot.chat.turn", "sqlalchemy", "hnswlib"])
def test_ctrl_c_during_an_import_gives_no_traceback(module):
    script = f"""
import signal, sys
signal.signal(2, signal.default_int_handler)  # a test run in the background passes on that it ignores Ctrl-C
sys.addaudithook(lambda event, given: event == "import" and given[0] == {module!r} and signal.raise_signal(2))
from memorybot.__main__ import main
main()
"""
    done = subprocess.run([sys.executable, "-c", script, "ask", "Hello"], input=b"", capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (130, b"")
