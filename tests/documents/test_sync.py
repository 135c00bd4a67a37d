import shutil

import pytest

from memorybot.ingest import readers
from tests.support.chat import write


@pytest.fixture
def start(open_chat):
    """A new start, with some lines typed. It returns what they showed, and then the store's sources."""

    def start(*lines):
        chat = open_chat()
        shown = chat("/cc", *lines)
        sources = [entry.key.rpartition("/")[2] for entry in chat.session.state.user.store.sources.entries()]
        chat.close()
        return shown, sources

    return start


def test_changed_deleted_and_new_files_are_followed(start, home, handbook, provider):
    gone = write(home / "docs" / "sub" / "gone.txt", "Soon gone.")
    start()
    provider.embeddings.clear()
    assert "from docs/" not in start()[0]
    assert provider.embeddings == []

    write(handbook, handbook.read_text().replace("ninth", "tenth"))
    shutil.rmtree(gone.parent)
    write(home / "docs" / "new.txt", "Brand new.")
    shown, sources = start("When do I water the orchids? Soon gone?")
    assert "1 source added, 1 source updated, 1 source removed" in shown
    assert sources == ["handbook.md", "new.txt"]
    assert ("tenth" in provider.prompt(), "ninth" in provider.prompt()) == (True, False)


def test_with_other_stores_new_files_are_only_announced(start, home, handbook):
    start("/ccs work", "/ccs default")
    write(home / "docs" / "new.txt", "Brand new.")
    shown, sources = start()
    assert "New in docs/ and in no store: new.txt" in shown
    assert sources == ["handbook.md"]
    start("/ccs work", "/docs new.txt")
    write(home / "docs" / "new.txt", "Edited since.")
    shown, _ = start("/search edited", "/ccs default")
    assert "Edited since." in shown
    assert "New in docs/" not in shown


def test_a_removed_file_stays_out_until_it_is_added_again(start, handbook):
    assert start("/remove handbook.md", "/sync")[1] == []
    write(handbook, "Edited.")
    assert start()[1] == []
    start("/docs handbook.md")
    write(handbook, "Edited twice.")
    assert "Edited twice." in start("/search twice")[0]


def test_what_is_missing_is_reported_and_deletes_nothing(start, home, handbook, tmp_path):
    outside = write(tmp_path / "outside.txt", "From outside.")
    write(tmp_path / "disk" / "linked.txt", "On another disk.")
    (home / "docs" / "disk").symlink_to(tmp_path / "disk")
    start("/docs outside.txt")
    outside.unlink()
    shutil.rmtree(tmp_path / "disk")
    assert len(start("/sync")[1]) == 3
    shutil.rmtree(home / "docs")
    shown, sources = start("/sync")
    assert f"The folder {home / 'docs'} is missing" in shown
    assert f"Missing on disk, but kept in the store: {outside}" in shown
    assert len(sources) == 3


def test_sync_reads_changed_files_from_outside(start, tmp_path):
    write(tmp_path / "outside.txt", "Before.")
    start("/docs outside.txt")
    write(tmp_path / "outside.txt", "Afterwards.")
    assert "Afterwards." in start("/sync", "/search afterwards")[0]


def test_an_unreadable_file_is_reported_once(start, home):
    write(home / "docs" / "broken.pdf", "no PDF")
    assert "Skipped" in start()[0]
    assert "Skipped" not in start()[0]
    assert "Skipped" in start("/sync")[0]


@pytest.mark.parametrize("is_in_docs", [True, False])
@pytest.mark.parametrize("mended", ['{"code": "old"}', '{"code": "new"}'])
def test_old_text_of_a_broken_file_is_pointed_out_until_mended(start, home, tmp_path, monkeypatch, is_in_docs, mended):
    file = write((home / "docs" if is_in_docs else tmp_path) / "x.json", '{"code": "old"}')
    start("/docs x.json")
    write(file, '{"code": ')
    (warning,) = {
        line
        for line in start("/sync")[0].splitlines()
        if "Its old text stays in the store." in line and "Error" in line
    }
    cause = warning[warning.index("Skipped") :].partition(" Its old")[0]
    with monkeypatch.context() as patch:
        patch.delattr(readers, "read")
        assert start()[0].count(f"{cause} Its old text stays") == 1
        assert start("/sync")[0].count(f"{cause} Its old text stays") == 2
    write(file, mended)
    assert "Skipped" not in start()[0] + start("/sync")[0]


def test_one_source_of_a_missing_folder(start, home, handbook):
    start()
    shutil.rmtree(home / "docs")
    assert "The store keeps its 1 source." in start()[0]


def test_a_moved_home_neither_doubles_nor_embeds(start, home, handbook, provider, monkeypatch):
    start()
    provider.embeddings.clear()
    monkeypatch.setenv("MEMORYBOT_HOME", str(home.rename(home.with_name("moved"))))
    shown, sources = start("/sources")
    assert (sources, provider.embeddings) == (["handbook.md"], [])
    assert "moved/docs/handbook.md" in shown


def test_remove_by_name_folder_and_pattern(start, tmp_path):
    for name in ("a/same.txt", "b/same.txt", "b/x.md", "c/y.csv", "c/z.txt"):
        write(tmp_path / name, name)
    shown, _ = start("/docs a b c", "/remove same.txt", "/remove nothing")
    assert "Give its whole path" in shown
    assert "has no source nothing" in shown
    assert start("/remove b", "/remove *.csv")[1] == ["same.txt", "z.txt"]


def test_raising_a_limit_lets_in_what_it_had_kept_out(open_chat, home, monkeypatch):
    write(home / "docs" / "old.json", '"Storks"')
    open_chat()("/sources")
    write(home / "docs" / "old.json", '[[["Herons"]]]')
    write(home / "docs" / "new.json", '[[["Egrets"]]]')
    monkeypatch.setenv("MAX_JSON_DEPTH", "2")
    assert open_chat()("/sources").count("deeper than the limit") == 2
    monkeypatch.setenv("MAX_JSON_DEPTH", "5")
    shown = open_chat()("/search herons egrets")
    assert ("Herons" in shown, "Egrets" in shown) == (True, True)
