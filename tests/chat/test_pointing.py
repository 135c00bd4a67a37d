import json

import pytest

from memorybot import Memorybot
from memorybot.config import Settings
from memorybot.errors import SourceError
from tests.support.chat import files_holding, write
from tests.support.documents import CODE, lease, page
from tests.support.provider import call


@pytest.fixture(autouse=True)
def without_lookups(monkeypatch):
    monkeypatch.setenv("LOOKUPS", "0")


@pytest.fixture
def outside(tmp_path):
    return write(tmp_path / "offer.md", "The salary is 61,000 zorkmids.")


def test_what_is_pointed_at_is_sent_whole(open_chat, provider, home):
    lease(home), write(home / "docs" / "timed.py", CODE)
    chat = open_chat()
    assert "[1] timed.py, lines 1-" in chat("explain timed.py")
    assert CODE[:2_000] in provider.prompt()
    assert "seconds * 59" in provider.prompt()
    chat("/new", "What does @lease.pdf:12 say?")
    assert f"[1] lease.pdf, page 12\n{page(12)}" in provider.prompt()
    assert "topic11x" not in provider.prompt()


@pytest.mark.slow
def test_it_may_take_all_of_openais_budget_while_other_turns_stay_small(provider, home, monkeypatch, vocabulary):
    monkeypatch.setattr("memorybot.config.OPENAI_URL", provider.url)
    lease(home, pages=40, lines=40)
    with Memorybot() as bot:
        provider.say("Long. " * 7_000)
        bot.ask("Compare all the clauses of @lease.pdf")
        assert 20_000 < vocabulary.count(provider.prompt()) < 100_000
        assert "topic40x39" in provider.prompt()
        bot.ask("And the rent?", resume=True)
        assert vocabulary.count(provider.prompt()) <= 12_000


def test_what_does_not_fit_gives_its_best_passages(open_chat, provider, home, monkeypatch, vocabulary):
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "1500")
    lease(home, pages=40, lines=6), write(home / "docs" / "note.md", "A short note.")
    shown = open_chat()("What do page 33 of lease.pdf and @note.md say on topic21x2?")
    assert "lease.pdf does not fit in the prompt" in shown
    assert "/summarize lease.pdf covers all of it" in shown
    for part in (page(33, 6), page(21, 6), "A short note.", "lease.pdf is too long to give whole", "note.md is given"):
        assert part in provider.prompt()
    assert 1_100 < vocabulary.count(provider.prompt()) <= 1_500


def test_a_wrong_name_or_part_is_said_to_both(open_chat, provider, home):
    lease(home), write(home / "docs/2024/report.md", "Old."), write(home / "docs/2025/report.md", "New.")
    shown = open_chat()("Compare @lease.pdf:40 with report.md, and ask bob@example.test about @staticmethod.")
    for said in ("lease.pdf has no page 40", "report.md could be 2024/report.md, 2025/report.md"):
        assert said in shown
        assert said in provider.prompt()
    assert "staticmethod" not in shown
    assert shown.count("Noted.") == 1


def test_without_lookups_the_model_is_told_not_to_count_from_a_sample(open_chat, provider, home):
    write(home / "docs" / "costs.csv", "Item,Amount\n" + "".join(f"thing{n},{n}\n" for n in range(30)))
    open_chat()("Total of the Amount column?")
    assert "only a sample of the user's 1 source. If a question needs a count, a total" in provider.prompt()
    assert provider.prompt().count("[goes on]") >= 5
    assert "tools" not in provider.chats[0]


def test_a_small_model_hears_of_the_sample_only_with_part_of_a_table(open_chat, provider, home, monkeypatch):
    monkeypatch.setattr(Settings, "has_small_model", True)
    write(home / "docs" / "pets.txt", "The ferret is called Juniper.")
    open_chat()("What is the ferret called?")
    assert "Juniper" in provider.prompt()
    assert "only a sample" not in provider.prompt()
    write(home / "docs" / "costs.csv", "Item,Amount\n" + "".join(f"thing{n},{n}\n" for n in range(30)))
    open_chat()("Total of the Amount column?")
    assert "only a sample" in provider.prompt()


def test_with_cc_0_only_an_at_sign_points(open_chat, provider, handbook):
    chat = open_chat()
    chat("/cc 0", "What is in handbook.md?")
    assert "ZX-9041" not in provider.prompt()
    chat("What is in @handbook.md?")
    assert "ZX-9041" in provider.prompt()


def test_a_file_is_read_for_its_conversation_and_never_stored(run, bot, provider, home, outside, monkeypatch):
    provider.say("It is high [1].")
    (source,) = json.loads(run("ask", "--json", "-f", outside.name, "What is the pay?").stdout)["sources"]
    assert (source["source"], source["cited"]) == (str(outside), True)
    assert (files_holding(home, "zorkmids"), bot.sources()) == ([], [])
    assert "zorkmids" not in str(provider.embedded)
    bot.ask("Translate it.", resume=True)
    assert "zorkmids" in provider.prompt()
    bot.ask("What is the salary in offer.md?")
    assert "zorkmids" not in provider.prompt()


def test_an_attached_file_can_be_looked_up(provider, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOKUPS", "4")
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "4000")
    provider.say(call("search", query="topic7x19", exact=True), call("read", source="lease.pdf", part=38), "Done.")
    with Memorybot() as bot:
        bot.ask("What about topic30x4?", files=[lease(tmp_path, pages=40, lines=20)])
    assert page(30, 20) in provider.prompt(0)
    assert "lease.pdf: 1" in provider.results(1)[-1]
    assert page(38, 20) in provider.results(2)[-1]


@pytest.mark.parametrize(("name", "said"), [("none.md", "no such file"), (".", "is a folder"), ("a.pdf", "damaged")])
def test_a_file_that_cannot_be_read_stops_the_question(bot, provider, tmp_path, name, said):
    write(tmp_path / "a.pdf", "Not a PDF.")
    with pytest.raises(SourceError, match=said):
        bot.ask("What is it?", files=[name])
    assert provider.chats == []


def test_no_pipe_or_program_reaches_the_disk(run, open_chat, bot, provider, handbook, outside):
    run(stdin=f"Read @{outside}\nyes\n")
    open_chat(interactive=True)(f"Read @{outside}", "yes")
    bot.ask(f"Read @{outside}", attached="@handbook.md:Heating")
    assert len(provider.chats) == 5
    assert "zorkmids" not in str(provider.chats)
    assert "given whole" not in provider.prompt()


@pytest.mark.slow
def test_a_person_at_the_terminal_completes_names_and_confirms_a_file(open_terminal, provider, home, outside):
    write(home / "docs" / "my notes.md", "Buy stamps.")
    provider.say("One.", "Two.", "Three.")
    terminal = open_terminal()
    terminal.enter("/sources", until="1 line")
    terminal.wait_for_prompt()
    terminal.press("Read @my\t")
    terminal.wait_for('Read @"my notes.md"')
    terminal.press("\r")
    terminal.wait_for("One.")
    assert "my notes.md is given whole" in provider.prompt()
    for reply, answer in (("no", "Two."), ("yes", "Three.")):
        asked = terminal.text.count("is not stored")
        terminal.enter("Read @./offer.md", until=lambda: terminal.text.count("is not stored") > asked)  # noqa: B023
        terminal.enter(reply, until=answer)
        assert ("zorkmids" in provider.prompt()) == (reply == "yes")
