"""After a clock that ran ahead is corrected, what was typed later is later."""

from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest
import time_machine

from memorybot import Memorybot
from memorybot.memory.excerpts import date_in_words
from tests.support.chat import import_history


@contextmanager
def ahead(**by):
    with time_machine.travel((datetime.now() + timedelta(**by)).timestamp()):
        yield


def values(bot):
    return [fact.value for fact in bot.facts()]


def window(provider):
    return [message["content"] for message in provider.chats[-1]["messages"][1:-1] if message["role"] == "user"]


@pytest.mark.parametrize("by", [{"minutes": 5}, {"days": 400}])
def test_the_fact_told_later_holds(bot, by):
    bot.remember("I live in Ghent")
    with ahead(**by):
        bot.remember("I live in Porto")
        bot.remember("I live in Lisbon")
    bot.remember("I live in Ghent")
    assert values(bot) == ["I live in Ghent"]
    bot.remember("I live in Oslo")
    with ahead(days=800):  # also once the wrong dates have passed
        assert values(bot) == ["I live in Oslo"]


def test_edits_and_keep_follow_the_order_typed_and_get_the_right_date(open_chat):
    chat = open_chat()
    with ahead(days=400):
        chat("/remember I live in Porto", "/remember I live in Lisbon")
    chat("/facts edit 2 I live in Oslo")
    assert values(chat.bot) == ["I live in Oslo"]
    chat("/facts keep 1 over 3")
    assert [(fact.value, fact.time.date()) for fact in chat.bot.facts()] == [("I live in Porto", datetime.now().date())]


def test_a_fact_that_is_learnt_late_takes_the_place_of_its_message(bot, provider):
    with ahead(days=400):
        bot.ask("My dentist is called Maes.")
    bot.ask("My dentist is called Okafor.")
    bot.ask("Hello")
    provider.keep(facts=[("dentist", "called Maes")])
    provider.keep(facts=[("dentist", "called Okafor")])
    bot.upkeep()
    assert values(bot) == ["called Okafor"]


@pytest.mark.parametrize("by", [{"hours": 2}, {"days": 400}])
def test_the_conversation_typed_later_is_resumed(open_chat, provider, by):
    with ahead(**by):
        (chat := open_chat())("First, too early.")
    chat("/new", "Second, on time.")
    chat.close()
    open_chat()("Third.")
    assert window(provider) == ["Second, on time."]


def test_a_conversation_dated_far_ahead_is_not_recent_and_new_does_not_end_later_ones(open_chat, provider):
    with ahead(days=400):
        (chat := open_chat())("Zeroth.", "/new", "First, too early.")
    chat.close()
    (chat := open_chat())("Second, on time.")
    assert window(provider) == []
    chat.close()
    open_chat()("Third.")
    assert window(provider) == ["Second, on time."]


def test_the_window_keeps_the_order_typed(open_chat, provider):
    chat = open_chat()
    with ahead(days=400):
        chat("First.")
    chat("Second.", "Third.")
    assert window(provider) == ["First.", "Second."]


def test_recall_puts_the_later_last_and_tells_the_model_of_the_wrong_date(bot, provider):
    with ahead(days=400):
        bot.ask("The gate code is 1111.")
    bot.ask("The gate code is now 2222.")
    bot.ask("What is the gate code?", save=False)
    prompt = provider.prompt()
    assert prompt.index("1111") < prompt.index("2222")
    assert f"said by {date_in_words(datetime.now())}" in prompt


def test_an_import_keeps_its_dates_and_an_export_the_order(bot, tmp_path, provider):
    with ahead(days=400):
        bot.remember("I live in Porto")
        bot.ask("The gate code is 1111.")
    bot.remember("I live in Oslo")
    bot.ask("The gate code is now 2222.")
    import_history(bot, [("2019-03-01", ["The gate code is 0000, for a start."])])
    bot.export_history("all.jsonl")
    with Memorybot(tmp_path / "other") as other:
        other.import_history("all.jsonl")
        for one in (bot, other):
            assert values(one) == ["I live in Oslo"]
            one.ask("What is the gate code?", save=False)
            prompt = provider.prompt()
            assert prompt.index("1 March 2019") < prompt.index("0000") < prompt.index("1111") < prompt.index("2222")


def test_a_clock_that_falls_behind_changes_no_date(bot, open_chat, provider):
    fact = bot.remember("I live in Porto")
    bot.ask("The gate code is 1111.")
    with ahead(days=-9_000):
        bot.ask("Hello")
    assert f"{fact.time:%Y-%m-%d}" in open_chat()("/resume")
    bot.ask("What is the gate code?")
    assert "1111" in provider.prompt()
    assert "set back" not in provider.prompt()
    assert [one.time for one in bot.facts()] == [fact.time]
    bot.remember("I live in Oslo")
    assert values(bot) == ["I live in Oslo"]
