import shutil
import stat

import pytest

from memorybot import Memorybot, MemorybotError, MemoryStore
from tests.support.chat import files_holding, write
from tests.support.provider import KEY


@pytest.mark.parametrize("name", ["b.zip", "b.tar.gz"])
def test_a_restored_home_is_whole_without_keys_or_embedding(open_chat, provider, handbook, home, tmp_path, name):
    secrets = (
        f"OPENAI_API_KEY={KEY}\n# GROQ_API_KEY=hunter2\nDB_PASSWORD=hunter2\nOLLAMA_BASE_URL=http://u:hunter2@h/v1"
    )
    write(home / ".env", f"{secrets}\nWINDOW_MESSAGES=2\nVECTOR_STORE_BASE_DIR={tmp_path / 'elsewhere'}")
    write(home / "docs" / ".env", secrets)
    write(home / "prompts" / "system.md", "Be brief.")
    (home / "docs" / "linked").symlink_to(write(tmp_path / "outside" / "a.txt", "Herons nest.").parent)
    MemoryStore("chats", "one").add_history([{"question": "Q", "answer": "A"}])
    chat = open_chat()
    chat("My ferret eats at dawn.", "/remember I keep bees", "/cc 3", "/ccs work", "/docs handbook.md", "/ccs default")
    chat("/export before.jsonl")
    chat.bot.backup(name)  # while it is open, with its last writes only in SQLite's log
    chat.close()
    assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    for folder in (home, tmp_path / "elsewhere", tmp_path / "outside"):
        shutil.rmtree(folder)

    shutil.unpack_archive(name, home, **{} if name == "b.zip" else {"filter": "data"})
    assert files_holding(home, KEY) + files_holding(home, "hunter2") == []
    provider.embeddings.clear()
    shown = open_chat()("/export after.jsonl", "/cc", "/search herons", "/logs", "/ccs work", "/search orchids")
    assert [part for part in ("turn: 3", "Herons nest.", "> My ferret", "ninth day") if part not in shown] == []
    assert provider.embedded == ["herons", "orchids"]
    assert (tmp_path / "after.jsonl").read_text() == (tmp_path / "before.jsonl").read_text()
    assert MemoryStore("chats", "one").get_history() == [("Q", "A")]
    assert "WINDOW_MESSAGES='2'" in (home / ".env").read_text()
    assert (home / "prompts" / "system.md").read_text() == "Be brief."


def test_unpacked_over_a_home_that_was_killed_later(open_chat, home, tmp_path):
    chat = open_chat()
    chat("The ferret of the backup.")
    chat.bot.backup("b.zip")
    chat("A later ferret.")
    shutil.copytree(home, tmp_path / "killed")
    shutil.unpack_archive("b.zip", tmp_path / "killed")
    with Memorybot(tmp_path / "killed") as bot:
        assert [one.text for one in bot.search("ferret", memory=True)] == ["The ferret of the backup.", "Noted."]
        assert bot.doctor()


@pytest.mark.slow
def test_a_damaged_record_is_named_and_costs_no_older_backup(run, handbook, home, tmp_path):
    run("ask", "Hello")
    run("backup", "b.zip")
    before = (tmp_path / "b.zip").read_bytes()
    write(home / "db/default/record.sqlite", b"no database " * 500)
    assert "The older backup is kept" in run("backup", "b.zip", status=1).stderr
    assert (tmp_path / "b.zip").read_bytes() == before
    assert "Not in the backup" in run("backup", "c.zip", status=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b.zip", "c.zip", "home"]
    with Memorybot() as bot, pytest.raises(MemorybotError, match="in a folder that exists"):
        bot.backup("nowhere/b.zip")


@pytest.mark.slow
def test_a_lost_memory_or_a_wrong_home_costs_no_older_backup(run, home, tmp_path):
    run(stdin="Hello\n/new\nA ferret\n")
    run("backup", "b.zip")
    before = (tmp_path / "b.zip").read_bytes()
    assert "Check --home" in run("--home", "hoem", "backup", "b.zip", status=1).stderr
    (home / "memory" / "record.sqlite").unlink()
    for command in ("doctor", "ask Hello", "backup b.zip"):
        assert "record.sqlite is missing. Restore it" in run(*command.split(), status=1).stderr
    assert (tmp_path / "b.zip").read_bytes() == before
    assert "It is incomplete." in run("backup", "c.zip", status=1).stdout
