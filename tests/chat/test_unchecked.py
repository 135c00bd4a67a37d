"""What is shown with the small model's words. The loopback server plays that model, so that they can be scripted."""

import json

import pytest

from memorybot.events import Unchecked
from memorybot.frontends.http.replies import ReplyBuilder
from memorybot.models.completions import CompletionsModel
from memorybot.models.endpoints import find_endpoint
from memorybot.models.local_chat import LocalChatModel
from tests.frontends.cli.conftest import shell  # noqa: F401
from tests.support.chat import write
from tests.support.provider import Reply

MARK = Unchecked.text
QUESTION = "When do I water the orchids?"
PASSAGE = "Water the orchids every ninth day, with rain water."


@pytest.fixture(autouse=True)
def small_model(monkeypatch, provider, handbook):
    def start(self):
        return CompletionsModel(find_endpoint(self._settings, "openai"), self._settings.model, self._limiter)

    monkeypatch.setenv("PROVIDER", "local")
    monkeypatch.setattr(LocalChatModel, "_start", start)
    monkeypatch.setattr(LocalChatModel, "prepare", lambda _: iter(()))
    provider.say("Daily [1].")


def test_the_passage_takes_the_place_of_the_sources_also_in_the_log(open_chat):
    chat = open_chat()
    shown = chat(QUESTION)
    assert f"{MARK}\nDaily [1].\n\nBest passage, word for word (handbook.md, Greenhouse > Watering" in shown
    assert f"│ {PASSAGE}" in shown
    assert "Sources" not in shown
    log = chat("/logs")
    assert ("(unchecked)" in log, "handbook.md" in log) == (True, False)


def test_another_model_has_its_sources_and_no_mark(open_chat):
    shown = open_chat()("/model openai", QUESTION)
    assert ("Sources:" in shown, MARK in shown, PASSAGE in shown) == (True, False, False)


def test_a_broken_answer_and_a_summary_are_marked(open_chat, provider):
    provider.chat_script.clear()
    provider.say(Reply("Daily", reset=True), "It is on cacti.")
    chat = open_chat()
    assert f"{MARK}\nDaily" in chat(QUESTION)
    assert chat("/summarize handbook.md").endswith(f"{MARK}\nIt is on cacti.\n")


def test_the_users_own_words_are_shown_and_the_models_never(bot, provider):
    provider.chat_script.clear()
    provider.say("What is my ferret called? My ferret is called Rex.", "Rex.", "Rex.")
    bot.ask("My ferret is called Pumpernickel, after the bread.")
    for _ in range(2):  # the question itself is no answer either
        best = bot.ask("What is my ferret called?").best_passages
        assert [one.text for one in best if one.kind == "memory"] == [
            "My ferret is called Pumpernickel, after the bread."
        ]


def test_a_like_question_does_not_hide_the_document(bot):
    bot.ask(QUESTION)
    assert PASSAGE in bot.ask("When do I water the orchids, then?").best_passages[0].text


def test_a_remark_that_only_stands_out_among_remarks_is_not_shown(bot):
    for remark in ("My bike is red.", "The train was late.", "Lunch is at noon.", "I drink water at work."):
        bot.ask(remark)
    [best] = bot.ask(QUESTION).best_passages
    assert PASSAGE in best.text


def test_of_a_named_file_the_best_passage_is_shown_and_not_the_first(bot, tmp_path):
    [best] = bot.ask("What is the boiler's reset code in @handbook.md?").best_passages
    assert "ZX-9041" in best.text
    lease = write(tmp_path / "lease.md", "# Pets\n\nNo dogs.\n\n# Rent\n\nThe rent is 900 a month.\n")
    [best] = bot.ask("How much is the rent?", files=[lease]).best_passages
    assert ("900" in best.text, "dogs" in best.text) == (True, False)


def test_ask_keeps_stdout_for_the_answer_with_q_and_json(shell, provider):  # noqa: F811
    quiet = shell("ask", "-q", "--no-save", QUESTION)
    assert (quiet.stdout, MARK in quiet.stderr, PASSAGE in quiet.stderr) == ("Daily.\n", True, True)
    provider.say("Daily [1].")
    done = shell("ask", "--json", "--no-save", QUESTION)
    answer = json.loads(done.stdout)
    assert (answer["answer"], answer["unchecked"], MARK in done.stderr) == ("Daily [1].", True, True)
    assert PASSAGE in answer["best_passages"][0]["text"]
    assert {source["cited"] for source in answer["sources"]} == {False}
    plain = shell("ask", QUESTION).stdout
    assert (plain.startswith(MARK), PASSAGE in plain) == (True, True)


def test_the_services_reply_has_the_mark_and_no_path(bot):
    list(bot.session().prepare_for_callers())
    builder = ReplyBuilder()
    for event in bot.session("ann").handle(QUESTION):
        builder.add(event)
    reply = builder.reply
    assert (reply.text, reply.unchecked, MARK in reply.notices) == ("Daily [1].", True, True)
    assert [(one.source, PASSAGE in one.text) for one in reply.best_passages] == [("handbook.md", True)]
    assert not any(source.cited for source in reply.sources)
