"""A home of every format so far opens whole. See generate.py for what they hold."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memorybot import Memorybot, MemoryStore, ScalarStore, VectorStore
from memorybot.storage.migrations import MIGRATIONS
from tests.homes.generate import IMPORTED, Letters
from tests.support.chat import write


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def frozen(request, home, monkeypatch):
    monkeypatch.delenv("EMBEDDING_MODEL")  # its .env says
    shutil.unpack_archive(Path(__file__).with_name(f"format-{request.param}.zip"), home)
    return home


def exported(bot):
    bot.export_history("all.jsonl")
    return [json.loads(line) for line in Path("all.jsonl").read_text().splitlines()]


def test_every_message_is_there(frozen, bot):
    messages = [line for line in exported(bot) if "role" in line and line["store"] != "bees"]
    assert [(line["store"], line["content"], line.get("status")) for line in messages] == [
        ("default", "We rented a kayak in Tromsø.", None),
        ("default", "My dog is Biscuit.", None),
        ("default", "Hello, Biscuit.", None),
        ("default", "When do I water the orchids?", None),
        ("default", "A wrong answer.", "replaced"),
        ("default", "Every ninth day [1].", None),
        ("default", "Tell a long tale.", None),
        ("default", "It was cut", "cut"),
        ("shop", "The till's code is K-4417.", None),
        ("shop", "Noted.", None),
        ("shop", "Is this one under way?", None),
        ("shop", "Half", "cut"),
    ]
    assert messages[0]["time"] == IMPORTED[0]["time"]


@pytest.mark.parametrize("keeps_indexes", [True, False])
def test_all_is_found_with_its_stored_vectors(frozen, provider, keeps_indexes):
    for index in [] if keeps_indexes else list(frozen.rglob("index")):
        shutil.rmtree(index)
    with Memorybot() as bot, Memorybot(store="shop") as shop:
        (found,) = bot.search("orchids ferns")
        assert (found.source, found.location) == (str(frozen / "docs/handbook.md"), "Greenhouse > Watering, lines 1-5")
        assert shop.search("trowel")[0].text == "item: Trowel\nprice: 4,50"
        assert "We rented a kayak in Tromsø." in [one.text for one in bot.search("kayak", memory=True)]
        assert "K-4417" in str(shop.search("K-4417", memory=True))
        assert "K-4417" not in str(bot.search("K-4417", memory=True))
        assert "I collect" not in str(bot.search("stamps", memory=True))
        queries, draft = {"orchids ferns", "trowel", "kayak", "K-4417", "stamps"}, {"Is this one under way?", "Half"}
        assert set(provider.embedded) == queries | draft
        assert bot.doctor()


def test_facts_notes_preferences_and_logs_are_there(frozen, open_chat, provider):
    chat = open_chat()
    assert [word for word in ("Lisbon", "French", "Biscuit", "Porto") if word not in chat("/facts")] == ["Porto"]
    assert "Porto" in chat("/facts history")
    assert "Ask about the orchids." in chat("/notes")
    assert ("3" in chat("/cc"), "2" in chat("/mc")) == (True, True)
    assert "Hello, Biscuit." in chat("/logs --search dog")
    assert "I collect stamps." in open_chat(user="visitor")("/recall stamps")
    chat("/resume 1", "/mc 0", "Go on.")
    for part in ("keeper of a greenhouse", "They spoke of a dog.", "Hello, Biscuit."):
        assert part in provider.prompt()


# Each history as format 1 grouped it, oldest value first: a subject, a value, and whether it is an instruction.
HISTORIES = [
    [("City", "Porto", False), ("home", "I moved to Braga", False)],
    [("user's current job", "baker", False), ("job", "I work as a cook", False)],
    [("allergy", "nuts", False)],
    [("Allergy", "penicillin", False)],
    [("", "Ann loves Bob", False), ("", "Bob loves Ann", False)],
    [("", "No emojis please", True)],
]


@pytest.mark.parametrize("is_export", [False, True])
def test_the_facts_of_format_1_keep_their_state(home, open_chat, is_export):
    rows = [(*fact, f"2024-0{n}-01T10:00:00+00:00") for one in HISTORIES for n, fact in enumerate(one, 1)]
    if is_export:
        lines = [json.dumps(dict(zip(("subject", "fact", "instruction", "time"), row, strict=True))) for row in rows]
        open_chat()(f"/import {write(Path('old.jsonl'), chr(10).join(lines))}")
    else:
        shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), home)
        with closing(sqlite3.connect(home / "memory" / "record.sqlite")) as record, record:
            record.execute("DELETE FROM facts")
            record.executemany(
                "INSERT INTO facts (subject, value, standing, time, user, store, topics, message_id, embedder)"
                " VALUES (?, ?, ?, ?, 'owner', 'default', '', 0, '')",
                rows,
            )
    chat = open_chat()
    shown = chat("/facts")
    assert [row[1] for row in rows if row[1] in shown] == [one[-1][1] for one in HISTORIES]
    assert shown.count("instruction") == 1
    assert 'supersedes "I moved to Braga"' in chat("/remember I live in Faro")


@pytest.mark.parametrize("frozen", range(4, len(MIGRATIONS) + 1), indirect=True)
def test_origins_followed_histories_and_unanswered_messages_are_there(frozen, bot):
    lines = [line for line in exported(bot) if line["store"] == "bees"]
    assert [(one.get("content") or one["fact"], *map(one.get, ("origin", "project", "status"))) for one in lines] == [
        ("The queen is marked blue.", "Claude Code", "/home/ann/apiary", None),
        ("Then she is from last year.", "Claude Code", "/home/ann/apiary", None),
        ("Was this one answered?", None, None, "unanswered"),
        ("I keep two hives", "codex", None, None),
    ]
    assert list(bot.followed_histories().values()) == ["bees"]


def test_an_answer_whose_code_lost_its_index_in_recall_gets_it_back(home, monkeypatch):
    monkeypatch.delenv("EMBEDDING_MODEL")
    shutil.unpack_archive(Path(__file__).with_name("format-3.zip"), home)
    with closing(sqlite3.connect(home / "memory" / "record.sqlite")) as record, record:
        record.execute("UPDATE messages SET text = 'Print arr[1] now [1].' WHERE text = 'Every ninth day [1].'")
    with Memorybot() as bot:
        assert "Print arr[1] now." in [one.text for one in bot.search("print arr", memory=True)]


def test_what_was_forgotten_stays_forgotten(frozen, bot):
    bot.import_history(write(Path("history.jsonl"), "\n".join(map(json.dumps, IMPORTED))))
    assert [line["content"] for line in exported(bot) if line.get("conversation") == "trip"] == [IMPORTED[0]["content"]]


def test_the_store_api_finds_its_tables(frozen):
    assert VectorStore("birds", Letters()).search("heron")[0].metadata == {"page": 3}
    assert ScalarStore("birds").search("stork")[0].page_content == "Storks migrate."
    assert MemoryStore("chats", "one").get_history() == [("Do herons wade?", "Yes.")]


def test_a_migrated_record_has_the_tables_of_a_new_one(frozen, tmp_path):
    def layout(home):
        with Memorybot(home) as bot:
            bot.search("kayak", memory=True)
        with closing(sqlite3.connect(home / "memory" / "record.sqlite")) as record:
            return record.execute(
                "SELECT m.name, c.name, c.type, c.[notnull], c.pk FROM sqlite_master m"
                " LEFT JOIN pragma_table_info(m.name) c ORDER BY 1, 2"
            ).fetchall()

    assert layout(frozen) == layout(tmp_path / "new")


@pytest.mark.parametrize("command", ["ask Hello", "add docs", "search orchids", "forget --yes Biscuit", "doctor"])
@pytest.mark.slow
def test_a_home_of_a_newer_format_is_refused_untouched(frozen, run, command):
    def contents():
        return {path: path.read_bytes() for path in frozen.rglob("*") if path.is_file()}

    for path in frozen.rglob("record.sqlite"):
        with closing(sqlite3.connect(path)) as record, record:
            record.execute("UPDATE meta SET value = ? WHERE key = 'format'", (str(len(MIGRATIONS) + 1),))
    before = contents()
    assert "newer memorybot. Upgrade" in " ".join(run(*command.split(), status=1).stderr.split())
    assert contents() == before
