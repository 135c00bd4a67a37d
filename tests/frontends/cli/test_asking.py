import json

import pytest

from memorybot import Memorybot, events
from tests.support.chat import files_holding, write
from tests.support.provider import Reply, call


def tools(provider):
    return {tool["function"]["name"] for tool in provider.chats[-1].get("tools", ())}


def test_quiet_prints_the_answer_alone(shell, provider, handbook):
    provider.say(*["Every ninth day[1]. See arr[1] and [77]."] * 3)
    assert shell("ask", "-q", "Water the orchids?").stdout == "Every ninth day. See arr[1] and [77].\n"
    assert "Every ninth day[1]." in shell("logs").stdout
    assert "Sources:\n[1] handbook.md" in shell("ask", "Water the orchids?").stdout
    answer = json.loads(shell("ask", "-q", "--json", "Water the orchids?").stdout)
    assert answer["answer"] == "Every ninth day. See arr[1] and [77]."
    assert answer["sources"][0]["cited"]


def test_quiet_knows_the_sources_of_lookups_and_keeps_a_cut_answer(shell, provider, handbook):
    provider.say(call("read", source="handbook.md"), Reply("It is there [1] in part", finish_reason=None))
    done = shell("ask", "-q", "Hello", status=1)
    assert done.stdout == "It is there in part\n"
    assert "Error" in done.stderr
    assert "Reading handbook.md" not in done.stderr


def test_no_docs_sends_only_what_is_given(shell, provider, handbook, tmp_path):
    shell("ask", "--no-docs", "Water the orchids?")
    assert not any("ninth day" in text for text in provider.embedded)
    shell("sync")
    given = write(tmp_path / "given.txt", "Tulips like sand.")
    shell("ask", "--no-docs", "-f", given, "Water the orchids, says handbook.md?", stdin=b"A piped line")
    assert "ninth day" not in provider.prompt()
    assert "Tulips like sand." in provider.prompt()
    assert "A piped line" in provider.prompt()
    assert tools(provider) == {"recall"}
    shell("ask", "Water the orchids?")
    assert "ninth day" in provider.prompt()


def test_a_file_is_sent_when_the_last_conversation_goes_on(shell, provider, tmp_path):
    shell("ask", "-f", write(tmp_path / "first.txt", "Tulips like sand."), "Hello")
    shell("ask", "-c", "-f", write(tmp_path / "second.txt", "Ferns like shade."), "What is this?")
    assert "Ferns like shade." in provider.prompt()
    shell("ask", "-c", "And tulips?")
    assert "Tulips like sand." in provider.prompt()


def test_no_memory_sends_no_conversation_fact_or_note(shell, provider, bot):
    bot.ask("My ferret eats at dawn.")
    bot.ask("I water on Sundays.")  # which ends the first conversation
    provider.keep(notes=["Ask about the vet."])
    bot.upkeep()
    bot.remember("My ferret is called Pip")
    bot.remember("Answer in French", instruction=True)
    private = ("at dawn", "the vet", "Pip", "French")
    shell("ask", "--no-memory", "--no-save", "When does my ferret eat?")
    assert [text for text in private if text in provider.prompt()] == []
    assert "recall" not in tools(provider)
    shell("ask", "--no-save", "When does my ferret eat?")
    assert [text for text in private if text not in provider.prompt()] == []
    shell("ask", "--no-memory", "-c", "And then?")
    assert [text for text in (*private, "Sundays") if text in provider.prompt()] == ["Sundays"]


def test_with_recall_turned_off_it_does_not_index_the_memory(shell, provider, open_chat, home):
    open_chat()("/mc 0")
    for question in ("My ferret eats at dawn.", "When does my ferret eat?"):
        shell("ask", question)
    assert len(provider.chats) == 2
    assert not (home / "memory" / "index" / "keywords").exists()


def test_no_save_leaves_no_trace(shell, provider, handbook, home):
    shell("ask", "My ferret eats at dawn.")
    provider.say(call("search", query="quokka"), "A quokka [1].", Reply("Half a quokka", finish_reason=None))
    done = shell("ask", "--no-save", "-c", "Water the orchids, quokka?", stdin=b"quokka")
    assert done.stdout.startswith("A quokka [1].")
    assert not done.upkeep
    shell("ask", "--no-save", "quokka?", status=1)
    shell("ask", "-c", "And then?")
    assert "ferret" in provider.prompt()
    assert files_holding(home, "quokka") == []


def test_an_unsaved_answer_is_in_no_file_while_it_streams_or_after_ctrl_c(provider, home):
    def interrupt(event):
        if isinstance(event, events.Text):
            assert files_holding(home, "quokka") == []
            raise KeyboardInterrupt

    provider.say("Quokka it is.")
    with Memorybot(on_event=interrupt) as bot, pytest.raises(KeyboardInterrupt):
        bot.ask("A quokka?", save=False)
    assert files_holding(home, "quokka") == []


def test_a_model_answers_one_turn(shell, provider, bot, home, handbook):
    bot.ask("Hello")
    usual = provider.chats[-1]["model"]
    bot.ask("Water the orchids?", model="other-model")
    bot.ask("Water the orchids?")
    assert "ninth day" in provider.prompt()
    shell("ask", "--model", "openai:third", "Hello")
    bot.upkeep()
    assert [chat["model"] for chat in provider.chats] == [usual, "other-model", usual, "third"]
    assert {side["model"] for side in provider.side_calls} == {usual}
    assert not (home / ".env").exists()
    assert "There is no file" in shell("ask", "--model", "missing.gguf", "Hello", status=2).stderr
