import json
import re
import shutil
from pathlib import Path

import pytest

from memorybot import Memorybot
from memorybot.errors import UsageError
from tests.support.chat import import_history, write
from tests.support.documents import CODE, GUIDE, lease, page
from tests.support.pdfs import make_pdf
from tests.support.provider import Reply


def book(*titles):
    return "".join(f"<h1>{title}</h1><p>Text of {title}.</p>" for title in titles)


NOVEL = book("Preface", "Chapter I", "Chapter II: Storm")
ESSAYS = book("Salt", "Iron", "Glass")


def text(passages):
    return "\n".join(passage.text for passage in passages)


def test_code_is_read_as_it_was_written_also_when_its_file_is_gone(bot, tmp_path):
    bot.add(file := write(tmp_path / "timed.py", CODE))
    file.unlink()
    lines = CODE.split("\n")
    assert "\n\n".join(block.text for block in bot.read("timed.py")) == CODE.strip()
    for first, last in ((2, 3), (50, 120), (179, 180)):
        (block,) = bot.read("timed.py", f"{first}-{last}")
        assert (block.text, block.location) == ("\n".join(lines[first - 1 : last]), f"lines {first}-{last}")


def test_pages_are_read_and_gaps_are_named(home):
    write(home / "docs" / "scan.pdf", make_pdf([page(1, 60), "", page(3)]))
    heard = []
    with Memorybot(on_event=heard.append) as bot:
        assert [one.location for one in bot.read("scan.pdf", "pages 1–9")] == ["page 1", "page 3"]
        assert bot.read("scan.pdf", 1)[0].text == page(1, 60)
    assert "Its text ends at page 3. There is no text on page 2" in str(heard)


@pytest.mark.parametrize(
    ("name", "part", "wanted", "unwanted"),
    [
        ("guide.md", "harvest", "August", "April"),
        ("guide.md", "chapter 1", "Loam", "August"),
        ("guide.md", "Guide > 2. Harvest > Soil", "Dig it", "August"),
        ("guide.md", "5", "April", "Sowing"),
        ("novel.html", "2", "Storm", "Chapter I."),
        ("novel.html", "Chapter 1", "Chapter I.", "Storm"),
        ("essays.html", "chapter 3", "Glass", "Iron"),
        ("essays.html", "1-2", "Iron", "Glass"),
        ("novel.html", "1-2", "Chapter I.", "Preface"),
        ("novel.html", "1-", "Storm", "Preface"),
        ("tale.html", "chapter 4", "Rabbit", "Pool"),
        ("words.html", "chapter 2", "Two", "One"),
        ("shop.md", "chapter 2", "Nails", "Seeds"),
        ("prices.csv", "3", "Spade", "Rake"),
        ("crew.json", "$[1]", "Bo", "Ann"),
    ],
)
def test_parts(bot, home, name, part, wanted, unwanted):
    files = {"guide.md": GUIDE, "novel.html": NOVEL, "essays.html": ESSAYS, "prices.csv": "Item,Price\nRake,4\nSpade,5"}
    files |= {"tale.html": book("Chapter III The Pool", "Chapter IV The Rabbit"), "shop.md": "# Seeds\nA\n# Nails\nB"}
    files |= {"words.html": book("Preface", "Chapter One", "Chapter Two")}
    write(home / "docs" / name, files.get(name, '[{"name": "Ann"}, {"name": "Bo"}]'))
    read = text(bot.read(name, part))
    assert (wanted in read, unwanted in read) == (True, False)


@pytest.mark.parametrize(
    ("name", "part", "said"),
    [
        ("lease.pdf", "13", "has no page 13. Its text ends at page 12"),
        ("lease.pdf", "0", "has no page 0"),
        ("lease.pdf", "5-3", "Write 3-5"),
        ("lease.pdf", "Rent", "has no part .Rent.. It has pages 1-12"),
        ("guide.md", "Soil", r"could be Guide > 1. Sowing > Soil \(lines 7-9\), Guide > 2"),
        ("guide.md", "chapter 3", "under the headings 1. Sowing, 2. Harvest"),
        ("novel.html", "3", "has no part"),
        ("novel.html", "page 2", "has no part"),
        ("novel.html", "table 2", "has no part"),
    ],
)
def test_a_wrong_part_says_what_there_is(bot, home, name, part, said):
    lease(home), write(home / "docs" / "guide.md", GUIDE), write(home / "docs" / "novel.html", NOVEL)
    with pytest.raises(UsageError, match=said):
        bot.read(name, part)


def test_names_follow_the_store_and_cost_no_embedding(open_chat, provider, tmp_path):
    old, new = (write(tmp_path / year / "report.md", f"The profit of {year}.") for year in ("2024", "2025"))
    chat, other = open_chat(), open_chat()
    chat(f"/docs {old}")
    assert chat("/search profit").startswith("report.md, line 1")
    other(f"/docs {new}")
    assert sorted(re.findall(r"^(\S+), line 1", chat("/search profit"), re.M)) == ["2024/report.md", "2025/report.md"]
    assert "could be 2024/report.md, 2025/report.md" in chat("/read report.md")
    other("/remove 2024/report.md")
    assert chat("/read report.md") == "[report.md, line 1]\nThe profit of 2025.\n"
    assert sum("The profit" in one for one in provider.embedded) == 2


@pytest.mark.slow
def test_the_shell_lists_reads_and_narrows_a_search(run, bot, home):
    path = lease(home)
    write(home / "docs" / "my notes.md", "Clause 3.1 of the lease is unfair.")
    import_history(bot, [("2024-05-01", ["The lease is signed.", "Good."]), ("2024-06-01", ["The lease ends.", "Oh."])])
    listed = json.loads(run("sources", "--json", "*.pdf").stdout)
    assert [(one["name"], one["source"], one["kind"], one["size"]) for one in listed] == [
        ("lease.pdf", str(path), "pdf", "12 pages")
    ]
    assert run("read", "lease.pdf", "12").stdout == f"[lease.pdf, page 12]\n{page(12)}\n"
    assert "Did you mean lease.pdf?" in run("read", "leese.pdf", status=2).stderr
    exact = run("search", "--json", "--exact", "clause 3.1")
    assert "occurs 2 times in 2 sources" in exact.stderr
    assert {Path(one["source"]).name for one in json.loads(exact.stdout)} == {"lease.pdf", "my notes.md"}
    assert text(bot.search("lease", source="my notes.md")) == "Clause 3.1 of the lease is unfair."
    assert [one["text"] for one in json.loads(run("search", "--json", "--since", "2024-06-01").stdout)] == [
        "The lease ends."
    ]
    assert "ends" not in text(bot.search("lease", until="2024-05-01"))
    assert text(bot.search("is signed", memory=True, exact=True)) == "The lease is signed."
    with pytest.raises(UsageError, match="no store"), Memorybot(store="nowhere") as elsewhere:
        elsewhere.sources()


def test_the_chat_reads_names_and_parts_with_spaces(open_chat, home):
    write(home / "docs" / "my guide.md", GUIDE)
    chat = open_chat()
    for line in ("/read my guide.md 2. Harvest", '/read @"my guide.md" harvest', "/search --source 'my guide.md' Pick"):
        assert "Pick the beans" in chat(line)
    assert "my guide.md: 2" in chat("/search --exact the beans")
    assert "needs a value" in chat("/search beans --source")
    assert "17 lines" in chat("/sources guide")
    assert "is not a day" in chat("/recall --since soon")


def test_open_shows_a_source_in_its_surroundings_also_after_a_restart(open_chat, provider, home):
    path = lease(home)
    provider.say("It is so [1].")
    (chat := open_chat())("/cc 1", "What is topic5x1?")
    shown = chat("/open 1")
    assert shown.startswith(f"[1] lease.pdf, page 5\n\n{page(4)}\n\n│ Clause 5.0")
    assert shown.endswith(f"{page(6)}\n{path.as_uri()}#page=5\n")
    assert "has no source 7" in chat("/open 7")
    chat.close()
    assert open_chat()("/open [1]").endswith(shown)


def test_open_shows_a_conversation_and_says_when_a_source_has_gone(open_chat, handbook):
    chat = open_chat()
    chat("My ferret eats at dawn.", "/new", "/cc 1", "When do the ferret and the orchids eat?")
    assert "│ User: My ferret eats at dawn." in chat("/open 2")
    assert "has changed or gone" in chat("/remove handbook.md", "/open 1")
    chat("/forget dawn")
    assert "dawn" not in chat("/open 2")


def test_a_summary_that_fits_is_one_request_and_an_answer(open_chat, provider, home):
    lease(home)
    provider.say("It is a lease.")
    chat = open_chat()
    assert "It is a lease.\n\nSources:\n[1] lease.pdf, pages 1-12" in chat("/summarize lease.pdf")
    assert all(page(number) in provider.prompt() for number in range(1, 13))
    chat("Is it fair?")
    assert "Your last answer used (lease.pdf, pages 1-12)" in provider.prompt()
    assert len(provider.chats) == 2


def test_a_long_source_is_summarised_part_by_part(open_chat, provider, home, monkeypatch, vocabulary):
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "700")
    lease(home, pages=30, lines=8)
    provider.gate = lambda _: Reply(f"Summary{len(provider.chats)}. " + "Words " * 200)  # past the cap that it is given
    shown = open_chat()("/summarize lease.pdf")
    prompts = [provider.prompt(index) for index in range(len(provider.chats))]
    assert all(sum(f"topic{number}x7." in prompt for prompt in prompts) == 1 for number in range(1, 31))
    assert all(f"Summary{number}." in "".join(prompts) for number in range(1, len(prompts)))
    assert max(map(vocabulary.count, prompts)) <= 700
    assert re.findall(r"Summary\d+", shown) == [f"Summary{len(prompts)}"]


def test_a_very_long_summary_is_confirmed_first(provider, home, monkeypatch):
    monkeypatch.setattr("memorybot.chat.summarizing._CONFIRM_ABOVE_TOKENS", 100)
    lease(home)
    for reply, requests in (("no", 0), ("yes", 1)):
        asked = []
        with Memorybot(reply=lambda question: asked.append(question.text) or reply) as bot:  # noqa: B023
            assert bool(bot.summarize("lease.pdf")) == bool(requests)
        assert (len(provider.chats), "tokens to gpt-6-luna" in asked[0]) == (requests, True)


def test_what_the_last_release_stored_is_read_without_its_file(home, monkeypatch):
    monkeypatch.delenv("EMBEDDING_MODEL")
    shutil.unpack_archive(Path(__file__).parents[1] / "homes" / "format-1.zip", home)
    with Memorybot(store="shop") as bot:
        assert [one.name for one in bot.sources()] == ["prices.csv"]
        assert text(bot.read("prices.csv", 2)) == "item: Trowel\nprice: 4,50"


def test_rows_and_records_say_their_numbers(bot, home):
    write(home / "docs" / "a.csv", "Item,Price\nRake,4\n\nSpade,5")
    write(home / "docs" / "b.jsonl", '{"a": 1, "b": 2}\n{"a": 3}\n{"a": 4}')
    assert text(bot.read("a.csv")) == "(row 2)\nItem: Rake\nPrice: 4\n\n(row 4)\nItem: Spade\nPrice: 5"
    assert text(bot.read("b.jsonl", "1-2")) == "(line 1)\na: 1\nb: 2\n\n(line 2)\na: 3"


def test_retry_makes_a_summary_again(open_chat, provider, home):
    lease(home)
    provider.say("First.", "Second.")
    (chat := open_chat())("/summarize lease.pdf", "/retry")
    assert provider.chats[0] == provider.chats[1]
    assert [one.text for one in chat.session.transcript(9)] == ["/summarize lease.pdf", "Second."]
