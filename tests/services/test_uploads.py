import pytest

from memorybot.events import Question
from memorybot.services.uploads import Upload, add_uploads
from tests.support.chat import files_holding, write


@pytest.fixture
def chat(open_chat):
    return open_chat(interactive=True)


def upload(chat, *files):
    """Whether a question is open afterwards."""
    state = chat.session.state
    uploads = [Upload(name, text.encode()) for name, text in files]
    events = list(chat.session.perform(add_uploads(state.workspace, state.user.store_name, uploads, state.dialog)))
    return any(isinstance(event, Question) for event in events)


def names(chat):
    return chat.session.source_names()


def test_new_files_are_added_although_another_waits_for_a_choice(chat):
    assert not upload(chat, ("a.md", "Old ants."))
    assert upload(chat, ("A.md", "New ants."), ("b.md", "Bees."))
    assert names(chat) == ["a.md", "b.md"]
    assert "1 source updated" in chat("replace")
    assert "New ants." in chat("/read a.md")


def test_replacing_a_file_of_the_users_own_leaves_it_on_the_disk(chat, home):
    own = write(home / "docs" / "prices.md", "Twelve euros.")
    chat("/add-docs prices.md")
    assert not upload(chat, ("prices.md", "Twelve euros."))
    assert upload(chat, ("prices.md", "Fifteen euros."))
    chat("replace", "/sync")
    assert (names(chat), own.read_text()) == (["prices.md"], "Twelve euros.")
    assert "Fifteen" in chat("/read prices.md")


def test_after_a_removal_the_name_is_free_and_the_old_copy_stays(chat, home):
    upload(chat, ("a.md", "Old ants."))
    chat("/remove a.md")
    assert not upload(chat, ("a.md", "New ants."))
    assert names(chat) == ["a.md"]
    assert files_holding(home / "uploads", "ants") == ["default/2/a.md", "default/a.md"]


def test_two_files_of_one_name_in_a_batch_are_both_kept(chat):
    assert not upload(chat, ("a.md", "Ants."), ("a.md", "Aphids."), ("a.md", "Ants."))
    assert names(chat) == ["2/a.md", "default/a.md"]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("../../up.md", "up.md"),
        ("C:\\notes\\.x.md", "x.md"),
        ('a" [b]*.md', 'a" [b]*.md'),
        ("é" * 200 + ".md", "é" * 113 + ".md"),
    ],
)
def test_a_name_loses_its_folder_and_keeps_its_start(chat, home, given, kept):
    upload(chat, (given, "Voles."))
    assert (names(chat), files_holding(home / "uploads", "voles")) == ([kept], [f"default/{kept}"])


def test_replacing_an_upload_changes_no_other_store(chat):
    chat("/ccs work")
    upload(chat, ("a.md", "Old ants."))
    chat("/rename-store job", "/ccs work")
    upload(chat, ("a.md", "Old ants."))
    assert upload(chat, ("a.md", "Secret ants."))
    chat("replace")
    assert names(chat) == ["a.md"]
    assert "Secret ants." in chat("/read a.md")
    chat("/ccs job", "/sync")
    assert "Old ants." in chat("/read a.md")
