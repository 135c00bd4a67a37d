"""A line is stopped from another thread. Each silence here would outlast the test."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memorybot.background import stoppable_items
from memorybot.events import Notice, Progress, Text
from memorybot.stopping import stoppable
from tests.support.chat import wait_until
from tests.support.provider import Refusal, Reply

STOPPED = Notice("Stopped. What is done stays.")


def stop(chat, line, when):
    """Stop a line once `when` holds for its events so far."""
    signal, events = threading.Event(), []

    def run():
        for event in chat.session.handle(line, stop=signal):
            events.append(event)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(run)
        wait_until(lambda: when(events))
        threading.Event().wait(0.1)  # so that it is inside the wait
        signal.set()
        running.result(10)
    assert events[-1] == STOPPED


@pytest.mark.parametrize("thinks", ["off", "on"])
def test_before_the_first_byte_the_connection_is_closed(open_chat, provider, monkeypatch, thinks):
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.getsockname()[1]}/v1")
        (chat := open_chat())(f"/think {thinks}")
        server.settimeout(30)
        accepted = []
        stop(chat, "Hello there.", lambda _: accepted.append(server.accept()[0]) or True)
        with accepted[0] as connection:
            connection.settimeout(10)
            assert b"Hello there." in b"".join(iter(lambda: connection.recv(65536), b""))


def test_between_chunks_the_answer_keeps_its_sources(open_chat, provider, handbook):
    provider.say(Reply("Every ninth day [1].", stall=True))
    chat = open_chat()
    stop(chat, "How do I water the orchids?", lambda events: Text(" [1].") in events)
    assert chat.session.transcript(1)[0].status == "cut"
    assert "[1] handbook.md" in chat("/open 1")
    chat.close()
    assert "[1] handbook.md" in open_chat()("/open 1")


@pytest.mark.parametrize(
    "reply", [Reply("", stall=True), Reply("New", stall=True), Refusal(429, {}, {"retry-after": 99})]
)
def test_a_stopped_retry_leaves_the_old_answer(open_chat, provider, reply):
    provider.say("Old.", reply)
    (chat := open_chat())("Hello there.")
    stop(chat, "/retry", lambda _: len(provider.chats) == 2)
    assert [message.text for message in chat.session.transcript(9)] == ["Hello there.", "Old."]
    assert "Noted." in chat("And now?")


def test_a_slow_answer_is_whole_if_nobody_stops_it(open_chat, provider):
    provider.say(Reply("Slow but sure.", pause=0.12))
    events = open_chat().session.handle("Hello there.", stop=threading.Event())
    assert "".join(event.text for event in events if isinstance(event, Text)) == "Slow but sure."


def test_a_library_that_blocks_is_left_and_closed_at_its_next_item():
    signal, goes_on, closed = threading.Event(), threading.Event(), threading.Event()

    def items():
        try:
            signal.set()
            goes_on.wait(30)
            yield Progress("Too late")
        finally:
            closed.set()

    assert list(stoppable(stoppable_items(items()), signal)) == [STOPPED]
    goes_on.set()
    assert closed.wait(10)
