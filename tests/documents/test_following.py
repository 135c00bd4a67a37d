import shutil
from pathlib import Path

import pytest

from memorybot import Memorybot, MemorybotError
from memorybot.documents.sync import batches
from memorybot.documents.sync.run import syncing
from memorybot.events import Notice, Progress
from memorybot.ingest import split
from memorybot.services import syncing as syncing_service
from tests.support.chat import wait_until, write


@pytest.fixture
def notes(tmp_path):
    write(tmp_path / "notes" / "heron.txt", "Herons wade.")
    write(tmp_path / "notes" / "trips" / "stork.txt", "Storks migrate.")
    return tmp_path.resolve() / "notes"


def stored(bot):
    """Each source's text, by the last two parts of its path."""
    return {"/".join(Path(one.source).parts[-2:]): bot.read(one.source)[0].text for one in bot.sources()}


def after_a_start(**options):
    """What a new start says, and what the store then holds."""
    events = []
    with Memorybot(on_event=events.append, **options) as bot:
        held = stored(bot)
    return " ".join(event.text for event in events if isinstance(event, Notice)), held


BOTH = {"notes/heron.txt": "Herons wade.", "trips/stork.txt": "Storks migrate."}


def test_changes_are_taken_up_before_each_ask(bot, notes, provider):
    assert len(bot.add(notes, follow=True).added) == 2
    write(notes / "heron.txt", "Herons nest in trees.")
    write(notes / "egret.txt", "Egrets are white.")
    write(notes / "egret.txt~", "An editor's copy.")
    shutil.rmtree(notes / "trips")
    bot.ask("Where do herons nest?")
    assert "Herons nest in trees." in provider.prompt()
    assert stored(bot) == {"notes/heron.txt": "Herons nest in trees.", "notes/egret.txt": "Egrets are white."}


def test_renames_cost_no_embedding_and_the_new_name_is_found(bot, notes, provider):
    bot.add(notes, write(notes.with_name("copy.txt"), "Cranes dance."))
    bot.add(notes, follow=True)
    provider.embeddings.clear()
    (notes / "heron.txt").rename(notes / "marsh.txt")
    (notes / "trips").rename(notes / "journeys")
    notes.with_name("copy.txt").rename(notes / "copy.txt")
    assert str(bot.sync()) == "3 sources moved"
    assert (list(stored(bot)), provider.embeddings) == (["notes/copy.txt", "journeys/stork.txt", "notes/marsh.txt"], [])
    assert bot.search("marsh")[0].text == "Herons wade."


def test_a_missing_or_empty_folder_deletes_nothing(bot, notes, provider):
    bot.add(notes, follow=True)
    provider.embeddings.clear()
    away = notes.rename(notes.with_name("away"))
    for trouble in ("missing", "empty"):
        said, held = after_a_start()
        assert (f"{notes} is {trouble}" in said, held) == (True, BOTH)
        notes.mkdir(exist_ok=True)
    notes.rmdir()
    bot.add(away, follow=True)
    assert (bot.folders(), len(bot.sources()), provider.embeddings) == ([away], 2, [])


def test_a_copy_whose_file_was_deleted_outlives_following_its_folder(bot, notes):
    bot.add(notes)
    (notes / "heron.txt").unlink()
    write(notes / "egret.txt", "Egrets are white.")
    assert after_a_start()[1] == BOTH
    bot.add(notes, follow=True)
    assert stored(bot) == BOTH | {"notes/egret.txt": "Egrets are white."}


def test_following_is_offered_only_to_a_person(open_chat, notes):
    piped = open_chat()
    assert "Follow" not in piped("/docs notes", "/sources")
    chat = open_chat(interactive=True)
    assert "keeps a copy" in chat("/docs notes", "no")
    write(notes / "junk.bin", b"\0" * 99)
    said = chat("/docs notes", "yes")
    assert (f"Following {notes}. Store default: 2 sources unchanged" in said, said.count("junk.bin")) == (True, 1)
    assert "Follow" not in chat("/docs notes/trips")
    assert chat("/sources").endswith(f"Following {notes}\n")
    assert str(notes.parent) not in open_chat(user="visitor")("/sources", "/follow notes")


def test_removing_a_file_or_the_folder(open_chat, notes):
    chat = open_chat(interactive=True)
    chat("/follow notes", "/remove heron.txt")
    (notes / "heron.txt").rename(notes / "marsh.txt")
    chat("/sync", "/remove notes", "no")
    assert (list(stored(chat.bot)), chat.bot.folders()) == (["trips/stork.txt"], [notes])
    chat("/remove notes", "keep", "/sync")
    assert (list(stored(chat.bot)), chat.bot.folders()) == (["trips/stork.txt"], [])
    assert "1 source added" in chat("/follow notes")
    chat("/remove notes", "yes", "/sync")
    assert (stored(chat.bot), chat.bot.folders()) == ({}, [])


def test_only_a_folder_of_documents_can_be_followed(bot, notes, home):
    bot.ask("Do herons wade?")
    for path, cause in ((notes / "heron.txt", "is a file"), ("nowhere", "no folder"), (home / "chat_logs", "own")):
        with pytest.raises(MemorybotError, match=cause):
            bot.add(notes, path, follow=True)
    assert bot.folders() == []
    report = bot.add(home.parent, follow=True)
    assert (stored(bot), report.skipped) == (BOTH, {})


def test_a_large_batch_waits_for_a_yes_and_an_edit_does_not(open_chat, notes, monkeypatch):
    monkeypatch.setattr(batches, "LARGE_FILES", 1)
    chat = open_chat(interactive=True)
    assert "and read 2 files" in chat("/follow notes", "no")
    assert chat.bot.folders() == []
    chat("/follow notes", "yes")
    for name in ("heron", "a", "b"):
        write(notes / f"{name}.txt", f"Now {name}.")
    said, held = after_a_start()
    assert ("your yes to read 2 new files" in said, held) == (True, BOTH | {"notes/heron.txt": "Now heron."})
    assert "added" not in chat("/sync", "no")
    assert "2 sources added" in chat("/sync", "yes")


def test_files_that_cannot_be_read_make_no_batch_large(bot, notes, monkeypatch):
    bot.add(notes, follow=True)
    monkeypatch.setattr(batches, "LARGE_BYTES", 50)
    write(notes / "heron.mp4", b"\0" * 99)
    write(notes / "egret.txt", "Egrets are white.")
    said, held = after_a_start()
    assert ("your yes" in said, "heron.mp4" in said, len(held)) == (False, True, 3)
    assert after_a_start()[0] == ""


@pytest.mark.parametrize("is_paid", [True, False])
def test_an_older_readers_sources_are_read_again_if_unchanged(bot, notes, monkeypatch, is_paid):
    with monkeypatch.context() as older:
        older.setattr(split, "VERSION", 1)
        older.setattr(split, "storable", str.upper)
        bot.add(notes, write(notes / "gone.txt", "Gone."), write(notes / "touched.txt", "Touched."))
    monkeypatch.setattr(batches, "_is_paid", lambda _: is_paid)
    (notes / "gone.txt").unlink()
    write(notes / "touched.txt", "Touched.")
    write(notes / "heron.txt", "Changed since.")
    said, held = after_a_start()
    if is_paid:
        assert "2 sources (1 kB) again" in said
        assert list(held.values()) == ["GONE.", "HERONS WADE.", "TOUCHED.", "STORKS MIGRATE."]
        bot.sync()  # which also takes up the change
        held = stored(bot)
    heron = "Changed since." if is_paid else "HERONS WADE."
    assert list(held.values()) == ["GONE.", heron, "Touched.", "Storks migrate."]


def test_a_restored_home_finds_its_own_files(bot, notes, home, handbook, tmp_path, provider):
    bot.add(write(home / "uploads" / "default" / "crane.txt", "Cranes dance."))
    bot.add(notes, follow=True)
    bot.backup("backup.zip")
    shutil.unpack_archive("backup.zip", restored := tmp_path.resolve() / "restored")
    provider.embeddings.clear()
    with Memorybot(restored) as copy:
        own = [one.source for one in copy.sources() if not one.source.startswith(str(notes))]
        assert own == [str(restored / "docs/handbook.md"), str(restored / "uploads/default/crane.txt")]
        assert (copy.folders(), provider.embeddings) == ([notes], [])


def test_a_question_does_not_wait_for_long_on_another_sync(bot, notes, monkeypatch):
    bot.add(notes, follow=True)
    write(notes / "egret.txt", "Egrets are white.")
    monkeypatch.setattr(syncing_service, "_WAIT_SECONDS", 0.1)
    other = syncing(bot.session().state.user.store, (Progress("Reading") for _ in "ab"))
    next(other)
    said, held = after_a_start()
    assert ("Another memorybot is still reading" in said, held) == (True, BOTH)
    other.close()
    assert len(after_a_start()[1]) == 3


@pytest.mark.slow
def test_an_open_chat_takes_up_changes_also_after_its_store_is_renamed(open_chat, notes):
    chat = open_chat(store="birds")
    chat("/follow notes")
    chat.session.watch()
    chat("/rename-store waders")
    store = chat.session.state.user.store
    write(notes / "new" / "egret.txt", "Egrets are white.")
    wait_until(lambda: store.sources.count() == 3)
    (notes / "heron.txt").unlink()
    wait_until(lambda: store.sources.count() == 2)
    assert "Store waders (heron.txt): 1 source removed." in chat("/delete-store waders")
    assert chat.session.state.workspace.stores.names() == ["default"]
