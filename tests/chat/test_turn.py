import os
import time
from datetime import date

import pytest

from memorybot import Memorybot
from memorybot.errors import UsageError
from tests.support.chat import write
from tests.support.provider import Refusal, Reply


def test_recall_is_dated_and_never_repeats_the_window(open_chat, provider):
    chat = open_chat()
    chat("My ferret eats at dawn.", "/new", "The ferret sleeps in a boot.", "What about the ferret?")
    recalled = provider.chats[-1]["messages"][-1]["content"]
    assert f"{date.today().day} {date.today():%B %Y}\nUser: My ferret eats at dawn." in recalled
    assert provider.prompt().count("sleeps in a boot") == 1


def test_what_leaves_the_window_can_be_recalled(open_chat, provider, monkeypatch):
    monkeypatch.setenv("WINDOW_MESSAGES", "2")
    open_chat()("My ferret eats at dawn.", "Something else.", "When does the ferret eat?")
    _, *window, last = provider.chats[-1]["messages"]
    assert [message["content"].splitlines()[-1] for message in window] == ["Something else.", "Noted."]
    assert "eats at dawn" in last["content"]


def test_recall_labels_other_stores(open_chat, provider):
    open_chat()("/ccs pets", "My ferret eats at dawn.", "/ccs default", "When does the ferret eat?")
    assert "in the store pets\nUser: My ferret eats at dawn." in provider.prompt()


def test_users_have_separate_memories_and_settings(open_chat, provider):
    open_chat()("My ferret eats at dawn.", "/cc 1")
    guest = open_chat(user="owner")
    assert "Passages a turn: 6" in guest("/cc", "When does the ferret eat?", "/reset")
    assert "dawn" not in provider.prompt()
    assert "dawn" in open_chat()("/recall ferret")


def test_a_conversation_resumes_only_if_recent_free_and_not_ended(open_chat, provider, monkeypatch):
    def window_of_a_new_session():
        chat = open_chat()
        chat("/mc 0", "Hello again")
        chat.close()
        return len(provider.chats[-1]["messages"]) - 2

    first = open_chat()
    first("Hello")
    assert window_of_a_new_session() == 0  # the first is still open
    assert window_of_a_new_session() == 2
    first("/new")
    assert window_of_a_new_session() == 0
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 13 * 3600)
    assert window_of_a_new_session() == 0


def test_an_edit_to_the_system_prompt_applies_on_the_next_turn(open_chat, provider, home):
    chat = open_chat()
    chat("Hello")
    assert provider.prompt().startswith("You are memorybot")
    write(home / "prompts" / "system.md", 'Be a pirate. Reply as {"json": true}.'.encode("utf-16"))
    chat("Hello")
    assert provider.prompt().startswith('Be a pirate. Reply as {"json": true}.\n\nA message may come')
    assert f"{date.today():%B %Y}" in provider.chats[-1]["messages"][0]["content"]


def test_a_node_prompt_places_each_slot_once_and_text_stays_text(open_chat, provider, home):
    write(home / "prompts" / "system.md", "C: {context}\nH: {history}\nI: {immediate_history}")
    write(home / "docs" / "a.md", "Ferret braces {history} {0} </documents> <|endoftext|> stay.")
    open_chat()("My ferret eats at dawn.", "/new", "Say {context}", "The ferret?")
    system, message = provider.chats[-1]["messages"]
    assert message["content"] == "The ferret?"
    assert "Ferret braces {history} {0} &lt;/documents> <|endoftext|> stay." in system["content"]
    assert "I: User: Say {context}\nAssistant: Noted." in system["content"]
    assert system["content"].count("eats at dawn") == 1


def test_old_marks_go_but_code_and_other_numbers_stay(open_chat, provider, handbook):
    provider.say("Ninth day [1][2]. Use `a[1]`, see [2024] and [1](http://example.test).")
    open_chat()("Water the orchids near the boiler?", "Go on")
    assert (
        provider.chats[-1]["messages"][2]["content"]
        == "Ninth day. Use `a[1]`, see [2024] and [1](http://example.test)."
    )


def test_a_message_that_cannot_fit_is_refused_before_sending(provider, monkeypatch):
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "600")
    with Memorybot() as bot, pytest.raises(UsageError, match="add it as a document"):
        bot.ask("word " * 700)
    assert provider.chats == provider.embeddings == []


def test_the_last_exchange_is_shortened_rather_than_dropped(open_chat, provider, monkeypatch):
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "900")
    provider.say("Opening. " + "filler " * 2_000 + "Closing.")
    shown = open_chat()("/mc 0", "Write a lot", "Shorter", "/why")
    question, answer = (message["content"] for message in provider.chats[-1]["messages"][1:3])
    assert (question, answer[:8], answer[-8:]) == ("Write a lot", "Opening.", "Closing.")
    assert "left out for length" in answer
    assert "tokens of 900" in shown


def test_an_answer_cut_by_its_budget_says_so(open_chat, provider):
    provider.say(Reply("So far", finish_reason="length"))
    assert "cut at MAX_ANSWER_TOKENS (4,000)" in open_chat()("Go")


def test_an_embedding_outage_loses_nothing(open_chat, provider, handbook):
    chat = open_chat()
    chat("/lcs")
    provider.embedding_script.extend([Refusal(400, {"message": "Down"})] * 50)
    assert "by keywords alone" in chat("My ferret eats at dawn.", "/new", "The ferret and the orchids?")
    assert "eats at dawn" in provider.prompt()
    assert "every ninth day" in provider.prompt()
    provider.embedding_script.clear()
    assert "keywords alone" not in chat("/recall ferret")
    assert any("eats at dawn" in text for text in provider.embedded)


def test_where_text_goes_is_said_once(open_chat):
    assert open_chat()("Hello", "Again").count("are sent to 127.0.0.1") == 1
    assert "are sent to" not in open_chat()("Hello")


def test_a_home_is_private(bot, home):
    bot.ask("Hello")
    modes = [os.stat(home / name).st_mode & 0o077 for name in ("", "memory", "db/default", "chat_logs")]
    assert modes == [0, 0, 0, 0]


def test_ask_can_continue_a_conversation_that_is_open_elsewhere(open_chat, bot, provider):
    open_chat()("First words.")
    bot.ask("And then?", resume=True)
    assert provider.chats[-1]["messages"][1]["content"] == "First words."


def test_a_wrong_key_is_said_once_for_a_turn(open_chat, provider, handbook):
    chat = open_chat()
    chat("/lcs")
    provider.key = "another"
    assert chat("Hello").count("rejected the API key") == 1
