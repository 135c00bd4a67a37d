import sys

import pytest

from memorybot import Memorybot, MemoryStore, events
from memorybot.memory.file_erasure import FileEraser
from tests.servers.conftest import KINDS
from tests.support.chat import files_holding, write
from tests.support.kills import Ordeal
from tests.support.provider import Refusal


def test_migrate_resumes_counts_and_embeds_nothing(use, open_chat, provider, handbook, home, tmp_path, run):
    assert "No server is set" in run("migrate", status=1).stderr
    provider.keep(facts=[("friend", "Zarquon")])
    before = open_chat()
    before(
        "I know Zarquon.", "/new", "Lose this.", "/export lost.jsonl", "/forget lose", "/remember I keep bees", "/cc 3"
    )
    before(f"/docs {write(tmp_path / 'a.txt', 'Herons nest.')}", "/export before.jsonl")
    before.close()
    MemoryStore("chats", "one").add_history([{"question": "Q", "answer": "A"}])
    use(*KINDS)
    provider.embedding_script.append(Refusal(403))

    def interrupt(event):
        if isinstance(event, events.Progress) and event.done:
            raise KeyboardInterrupt

    with Memorybot(on_event=interrupt) as bot, pytest.raises(KeyboardInterrupt):
        bot.migrate()
    shown = run("migrate").stdout
    assert "store default is in PostgreSQL: 2 sources, 3 passages" in shown
    assert "2 messages, 2 facts" in shown
    assert shown.count("on the server") == 4
    assert len(provider.embedding_script) == 1
    provider.embedding_script.clear()
    provider.embeddings.clear()

    after = open_chat()
    assert "Passages a turn: 3" in after("/cc", "/import lost.jsonl", "/export after.jsonl")
    assert (tmp_path / "after.jsonl").read_text() == (tmp_path / "before.jsonl").read_text()
    assert "ninth day" in after("/search orchids")
    assert provider.embedded == ["orchids"]
    assert MemoryStore("chats", "one").get_history() == [("Q", "A")]
    after("/remove a.txt", "/forget zarquon")
    run("migrate")
    assert "Nothing found" in after("/search herons")
    assert files_holding(home, "zarquon") == []


def test_a_second_home_keeps_its_private_stores(server, open_chat, monkeypatch, tmp_path):
    shared = server("postgres").start().settings()
    for name in ("work", "diary"):
        monkeypatch.setenv("MEMORYBOT_HOME", str(tmp_path / name))
        monkeypatch.delenv("DATABASE_URL", raising=False)
        open_chat()(f"/ccs {name}", "/private", f"The {name} ferret.", "/ccs default")
        monkeypatch.setenv("DATABASE_URL", shared["DATABASE_URL"])
        open_chat().bot.migrate()
    assert "Nothing found" in open_chat()("/recall ferret")
    assert "diary ferret" in open_chat()("/ccs diary", "/recall ferret")


def test_another_run_takes_only_what_is_new(use, open_chat, provider, tmp_path, run, monkeypatch):
    for name in "abc":
        write(tmp_path / f"{name}.txt", f"Heron {name}")
    embedded = open_chat()
    provider.say("Noted.", "Old answer.", "New answer.")
    embedded("/ccs gone", "/ccs default", "/docs a.txt b.txt", "I know Zarquon.", "/remember I keep bees", "Again?")
    use("postgres")
    run("migrate")
    monkeypatch.setenv("MEMORYBOT_HOME", str(tmp_path / "other"))
    other = open_chat()
    other("/forget zarquon", "/remove a.txt", "/delete-store gone")
    embedded("/remove b.txt", "/docs c.txt", "/facts delete 1", "/remember I keep owls", "/retry")
    run("--home", tmp_path / "home", "migrate")
    shown = other("/lcs", "/sources", "/facts", "/recall zarquon answer again")
    assert [text for text in ("gone", "a.txt", "Zarquon", "Old answer") if text in shown] == []
    assert [text for text in ("c.txt", "owls", "New answer") if text not in shown] == []


def test_a_killed_migration_goes_on(server, provider):
    ordeal = Ordeal(provider, seed=1)
    for stage in ("ingest", "turn", "forget", "turn"):
        ordeal.kill_during(stage)
    for _ in range(4):
        ordeal.kill_during("migrate", new_servers=server("postgres").start().settings)
    assert ordeal.acknowledged["source"]


def test_an_erasure_that_was_cut_short_before_the_move_is_finished(use, run, home, monkeypatch):
    run("ask", "Zarquon called.")
    with monkeypatch.context() as patch, Memorybot() as bot, pytest.raises(SystemExit):
        patch.setattr(FileEraser, "erase", lambda *_: sys.exit())
        bot.forget("zarquon")
    use("postgres")
    run("migrate")
    run("search", "--memory", "anything")
    assert files_holding(home, "zarquon") == []
