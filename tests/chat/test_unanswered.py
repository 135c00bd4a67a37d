"""A person's message that gets no answer stays in the conversation."""

import shutil
import threading
from pathlib import Path

import pytest

from memorybot import Memorybot, session
from memorybot.events import Progress, Text
from tests.support.chat import files_holding
from tests.support.provider import Refusal, Reply

DEBT = "I owe Zarquon ninety euros."
NO = Refusal(400, {"message": "No"})


@pytest.fixture
def person(open_chat):
    def open_():
        chat = open_chat(interactive=True)
        chat.session.expect_person()
        return chat

    return open_


def said(chat):
    return [(message.text, message.status) for message in chat.session.transcript(9)]


def test_it_outlasts_the_next_message_and_an_export_until_it_is_forgotten(person, provider, home, tmp_path):
    provider.say(NO, "Fine.")
    (chat := person())(DEBT, "How are you?")
    assert said(chat) == [(DEBT, "unanswered"), ("How are you?", "whole"), ("Fine.", "whole")]
    sent = provider.chats[-1]["messages"]
    assert ([one["role"] for one in sent], sent[1]["content"]) == (["system", "user", "assistant", "user"], DEBT)
    chat.bot.export_history("all.jsonl")
    with Memorybot(home=tmp_path / "other") as other:
        other.import_history("all.jsonl")
        other.export_history("again.jsonl")
    assert '"unanswered"' in Path("again.jsonl").read_text().splitlines()[0]
    chat("/forget zarquon", "yes")
    assert (said(chat), files_holding(home, "zarquon")) == ([("How are you?", "whole"), ("Fine.", "whole")], [])


@pytest.mark.parametrize("again", ["/retry", DEBT])
def test_it_is_answered_once_after_a_restart(person, provider, home, again):
    provider.say(NO, NO, "Pay it.")
    (chat := person())(DEBT, again)
    chat.close()
    chat = person()
    assert said(chat) == [(DEBT, "unanswered")]
    assert "got no answer" in chat(again)
    assert said(chat) == [(DEBT, "whole"), ("Pay it.", "whole")]
    assert provider.prompt().count(DEBT) == 1
    chat("/forget ninety", "yes")
    assert files_holding(home, "zarquon") == []


def test_a_refused_message_does_not_fail_the_conversation_for_good(person, provider):
    provider.gate = lambda body: NO if DEBT in [one["content"] for one in body["messages"]] else None
    assert "Noted." in person()("/mc 0", DEBT, "How are you?", "/retry")


def test_the_last_answer_is_still_at_hand(person, provider, handbook):
    provider.say("Every ninth day [1].", NO, NO)
    assert (
        "[1] handbook.md" in person()("How do I water the orchids?", DEBT, "Hello?", "/open 1").partition("HTTP 400")[2]
    )


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_kill_leaves_it_once(person, provider, home, tmp_path, has_begun):
    provider.say(Reply("Pay", stall=True))
    chat = person()
    turn = chat.session.handle(DEBT)
    next(one for one in turn if (isinstance(one, Text) if has_begun else "Asking" in repr(one)))
    shutil.copytree(home / "memory" / "drafts", tmp_path / "other" / "memory" / "drafts")
    turn.close()
    wanted = [(DEBT, "whole"), ("Pay", "cut")] if has_begun else [(DEBT, "unanswered")]
    with Memorybot(home=tmp_path / "other") as other:
        assert [(one.text, one.status) for one in other.session().transcript(9)] == said(chat) == wanted


@pytest.mark.parametrize("how", ["stop", "ctrl-c"])
def test_it_stays_if_it_is_stopped_while_the_start_up_is_awaited(person, provider, monkeypatch, how):
    goes_on, stop = threading.Event(), threading.Event()

    def slow_start(*_):
        yield Progress("Reading")
        goes_on.wait(30)

    monkeypatch.setattr(session, "open_store", slow_start)
    chat = person()
    for _ in range(2):
        next(turn := chat.session.handle(DEBT, stop=stop), None)
        if how == "stop":
            stop.set()
            list(turn)
        turn.close()
    goes_on.set()
    assert (said(chat), provider.chats) == ([(DEBT, "unanswered")], [])
    chat("/retry")
    assert said(chat) == [(DEBT, "whole"), ("Noted.", "whole")]
