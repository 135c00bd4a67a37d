"""Files are closed before they are deleted or renamed, as Windows demands, and a failure to erase is reported."""

import errno
import shutil
import sys
from unittest.mock import Mock

import pytest
import tantivy

from memorybot import Memorybot
from memorybot.errors import IndexDownError, StoreError
from memorybot.storage import files
from memorybot.storage.indexes.tantivy import TantivyIndex
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.change_log import SqlChangeLog
from memorybot.storage.sql.sqlite import SqliteDatabase
from tests.support.chat import files_holding, import_history, write
from tests.support.windows import IN_USE, files_in_use, imitate_windows

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the imitation reads /proc")


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    imitate_windows(monkeypatch)


@pytest.fixture
def chat(open_chat, home):
    """Zarquon is in the record, the log, the history and the keyword index, which is mapped."""
    chat = open_chat()
    assert "Zarquon" in chat("I know Zarquon.", "I like tea.", "/new", "/recall zarquon")
    write(home / ".input_history", "\n# now\n+I know Zarquon.\n\n# now\n+I like tea.\n")
    assert any("memory/index/keywords" in path for path in files_in_use() if str(home) in path)
    return chat


@pytest.fixture
def shop(open_chat, tmp_path):
    """In the store shop, whose keyword index is mapped."""
    chat = open_chat(store="shop")
    write(tmp_path / "a.txt", "An aardvark.")
    assert "An aardvark." in chat("/add-docs a.txt", "/search aardvark")
    return chat


@pytest.mark.parametrize("command", ["/forget zarquon", "/reset"])
def test_erasing_closes_the_index_first(chat, home, command):
    segments = set(home.glob("memory/index/keywords/*.term"))
    assert "Erased" in chat(command)
    assert segments and not any(path.exists() for path in segments)
    assert "Zarquon" not in chat("/recall zarquon")


def test_forgetting_leaves_no_trace_and_no_lock_of_a_draft(chat, home):
    assert "Erased 1 exchange" in chat("/forget zarquon")
    assert files_holding(home, "zarquon") == []
    assert list(home.glob("memory/drafts/*")) == []
    assert "I like tea." in chat("/recall tea")


@pytest.mark.parametrize("finisher", ["start", "doctor"])
@pytest.mark.parametrize("held", ["memory/index/keywords/left.term", "chat_logs/*.md", ".input_history"])
@pytest.mark.slow
def test_a_file_that_is_held_fails_the_erasure_until_it_is_let_go(chat, open_chat, home, held, finisher):
    # tantivy's own deletions are not imitated, so this stands for a segment that it failed to delete.
    shutil.copy(next(home.glob("memory/index/keywords/*.term")), home / "memory/index/keywords/left.term")
    with next(home.glob(held)).open("rb"):
        shown = " ".join(chat("/forget zarquon").split())
        assert "Erased" not in shown
        assert all(part in shown for part in ("not finished", IN_USE, "Close any other", "memorybot doctor"))
        assert "Zarquon" not in chat("/recall zarquon")
        # The record has its note of what is left to do. Every other file that could be erased is.
        left = {path.partition("/")[0] for path in files_holding(home, "zarquon")}
        assert left <= {"memory", held.partition("/")[0]}
        assert not chat.bot.doctor()
    if finisher == "doctor":
        assert chat.bot.doctor()
    else:
        open_chat()("/facts")
    assert files_holding(home, "zarquon") == []
    assert not (home / "memory/index/keywords/left.term").exists()
    assert "I like tea." in chat("/recall tea")


def test_a_snapshot_of_vectors_that_is_held_fails_a_reset(bot, open_chat, home):
    import_history(bot, [("2024-03-01", [f"Ferret fact {n}." for n in range(40)])] * 2)
    bot.search("ferret", memory=True)
    with (graph := home / "memory/index/vectors/graph.hnsw").open("rb"):
        shown = open_chat()("/reset")
    assert ("not finished" in shown, "Erased" in shown) == (True, False)
    assert bot.doctor()
    assert not graph.exists()


def test_a_failing_disk_fails_the_erasure(chat, monkeypatch):
    monkeypatch.setattr(shutil, "rmtree", Mock(side_effect=OSError(errno.EIO, "Input/output error")))
    with pytest.raises(StoreError, match=r"not finished.*Input/output error. Check the disk"):
        chat.bot.forget("zarquon")


@pytest.mark.slow
def test_a_draft_that_is_held_is_recorded_once_and_stops_an_erasure(chat, home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("os.unlink", Mock(side_effect=PermissionError(errno.EACCES, IN_USE)))
        chat("Zarquon is tall.")
        shown = chat("/forget zarquon")
    assert ("Cannot delete" in shown, "Erased" in shown) == (True, False)
    assert "Erased 2 exchanges" in chat("/forget zarquon")
    assert files_holding(home, "zarquon") == []


def test_a_brief_refusal_is_waited_out(tmp_path, monkeypatch):
    with write(tmp_path / "folder" / "file", "text").open() as scanner:
        monkeypatch.setattr(files, "time", Mock(sleep=lambda _: scanner.close()))
        files.delete_folder(tmp_path / "folder")
    assert not (tmp_path / "folder").exists()


def test_a_store_in_use_is_renamed_and_deleted(shop, home):
    assert "An aardvark." in shop("/rename-store market", "/search aardvark")
    assert "Deleted" in shop("/delete-store market")
    assert files_holding(home / "db", "aardvark") == []


@pytest.mark.parametrize(("command", "verb"), [("/rename-store market", "rename"), ("/delete-store shop", "delete")])
def test_a_store_that_another_program_holds_stays_whole(shop, home, command, verb):
    with next(home.glob("db/shop/index/keywords/*.term")).open("rb"):
        shown = " ".join(shop(command).split())
    assert (f"Cannot {verb}" in shown, "Close any other" in shown, "Deleted" in shown) == (True, True, False)
    assert "An aardvark." in shop("/search aardvark")


def test_the_next_start_finishes_deleting_a_store(shop, open_chat, home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", Mock(side_effect=PermissionError(errno.EACCES, IN_USE)))
        shown = shop("/delete-store shop")
        assert ("not finished" in shown, "Deleted" in shown) == (True, False)
        assert not shop.bot.doctor()
    assert files_holding(home / "db", "aardvark")
    open_chat()("/facts")
    assert files_holding(home / "db", "aardvark") == []


def test_an_index_that_others_of_this_process_map_is_rebuilt(shop, home):
    write(home / "db/shop/index/keywords/checksums.json", "{}")
    assert shop.bot.doctor()
    assert "An aardvark." in shop("/search aardvark")


def test_an_index_that_is_out_of_date_is_closed_before_its_rebuild(shop, home):
    record = SqliteDatabase(home / "db/shop")
    record.set_meta("uuid", "of another record")
    record.close()
    segments = set(home.glob("db/shop/index/keywords/*.term"))
    assert "An aardvark." in shop("/search aardvark")
    assert segments and not any(path.exists() for path in segments)


def test_a_mapping_that_only_garbage_holds_does_not_stop_an_erasure(chat, home):
    cycle = [tantivy.Index.open(str(home / "memory/index/keywords"))]
    cycle.append(cycle)
    del cycle
    assert "Erased" in chat("/forget zarquon")


def test_a_search_that_a_close_overtakes_fails_rather_than_finding_nothing(shop, home):
    record, index = SqliteDatabase(home / "db/shop"), TantivyIndex(home / "db/shop/index")
    list(index.catch_up(SqlChangeLog(record, "text")))
    TantivyIndex(home / "db/shop/index").erase()
    with pytest.raises(IndexDownError):
        index.best({"aardvark": 1}, Scope(), 1)
    list(index.catch_up(SqlChangeLog(record, "text")))
    assert index.best({"aardvark": 1}, Scope(), 1)
    record.close()


def test_snapshots_and_backups_replace_older_ones_and_closing_lets_go_of_the_stores(home, tmp_path):
    with Memorybot() as bot:
        for name in ("a", "b"):
            bot.add(write(tmp_path / f"{name}.md", "".join(f"# Part {n}\n\nWord {name}{n}.\n\n" for n in range(70))))
            assert bot.search("word")
            bot.backup("backup.zip")
    assert (home / "db/default/index/vectors/graph.hnsw").exists()
    files.delete_folder(home / "db")
