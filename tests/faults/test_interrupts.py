import gc
import signal
import sys
import threading
import time
from contextlib import ExitStack
from traceback import walk_stack

import pytest
from filelock import FileLock

from memorybot import Memorybot, events
from memorybot.frontends.cli import servers
from memorybot.interrupts import interrupt_when_safe
from memorybot.storage.indexes.locks import index_lock
from tests.support.chat import write


@pytest.fixture(autouse=True)
def handler():
    before = signal.signal(signal.SIGINT, interrupt_when_safe)
    gc.disable()  # it might free by chance what was left holding a lock
    yield
    gc.enable()
    signal.signal(signal.SIGINT, before)
    sys.setprofile(None)


def press_ctrl_c_at(function, callers):
    def watch(frame, event, _):
        is_there = event == "call" and frame.f_code.co_qualname == function
        if is_there and callers <= {caller.f_code.co_name for caller, _ in walk_stack(frame)}:
            sys.setprofile(None)
            interrupt_when_safe(signal.SIGINT, frame)

    sys.setprofile(watch)


@pytest.mark.parametrize(
    ("function", "callers"),
    [("CursorResult.__init__", {"replace_passages", "scalars"}), ("RootTransaction._close_impl", {"head"})],
    ids=["rows not yet fetched", "a transaction closing"],
)
def test_ctrl_c_inside_the_database_library_leaves_the_store_usable(bot, tmp_path, function, callers):
    session, shown = bot.session(interactive=False), []
    write(orchids := tmp_path / "orchids.md", "Water the orchids on the ninth day.")
    write(ferns := tmp_path / "ferns.md", "Ferns like shade.")
    press_ctrl_c_at(function, callers)
    with pytest.raises(KeyboardInterrupt):
        events.finish(session.handle(f"/docs {orchids}"))
    with Memorybot() as other:  # a connection that was left reading can never write after this
        other.add(ferns)
    events.finish(session.handle(f"/docs {orchids}"), shown.append)
    assert [event for event in shown if isinstance(event, events.Failure)] == []
    assert "ninth day" in bot.search("orchids")[0].text


def test_a_second_ctrl_c_ends_the_wait_for_a_lock(tmp_path):
    def press_twice():
        for _ in range(2):
            time.sleep(0.3)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with FileLock(tmp_path / "words.lock"), pytest.raises(KeyboardInterrupt):
        threading.Thread(target=press_twice).start()
        with index_lock(tmp_path, "words"):
            pytest.fail("Another holds it.")
    assert sys.gettrace() is None


def test_ctrl_c_while_the_page_is_starting_stops_it(bot, monkeypatch):
    steps = []

    def start(*_):
        steps.append("starting")
        with ExitStack() as fragile:
            fragile.callback(lambda: signal.raise_signal(signal.SIGINT))
        sys.settrace(None)  # a held Ctrl-C would end the whole test run
        steps.append("serving")

    monkeypatch.setattr("memorybot.frontends.page.launch.run_page", start)
    servers.run_browser_page(bot, 0)
    assert steps == ["starting"]
