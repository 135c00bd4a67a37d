"""The page saves an upload in uploads/STORE/, and adds it from there."""

import pytest

from tests.support.chat import files_holding, write

CRANES = "Cranes dance at dawn."


@pytest.fixture
def chat(open_chat):
    (chat := open_chat())("/ccs birds")
    upload(chat, "birds")
    return chat


def upload(chat, store, text=CRANES):
    chat(f'/add-docs "{write(chat.session.settings.home / "uploads" / store / "crane.txt", text)}"')


def sources(chat):
    home = chat.session.settings.home
    return sorted(one.key.removeprefix(str(home))[1:] for one in chat.session.state.library().catalog.by_id.values())


def rename_as_the_last_release_did(chat):
    workspace = chat.session.state.workspace
    workspace.stores.rename("birds", "zoo")
    workspace.memory.store_moves.add("birds", "zoo")
    chat.session.state.follow_store()


def test_uploads_go_with_a_renamed_store(chat, home, provider):
    provider.embeddings.clear()
    chat("/rename-store zoo")
    assert files_holding(home / "uploads", "cranes") == ["zoo/crane.txt"]
    upload(chat, "zoo")
    chat("/sync")
    assert (sources(chat), provider.embedded) == (["uploads/zoo/crane.txt"], [])
    assert [path.name for path in (home / "uploads").iterdir()] == ["zoo"]


@pytest.mark.parametrize("is_doubled", [False, True])
def test_a_sync_mends_an_earlier_rename(chat, home, is_doubled):
    rename_as_the_last_release_did(chat)
    if is_doubled:
        upload(chat, "zoo")
    chat("/sync")
    assert (sources(chat), files_holding(home / "uploads", "cranes")) == (["uploads/zoo/crane.txt"], ["zoo/crane.txt"])


def test_a_different_file_of_the_same_name_is_not_lost(chat, home):
    write(home / "uploads" / "zoo" / "crane.txt", "Cranes lift steel.")
    chat("/rename-store zoo", "/sync")
    assert files_holding(home / "uploads", "cranes") == ["birds/crane.txt", "zoo/crane.txt"]
    assert CRANES in chat("/read crane.txt")


def test_a_deleted_store_leaves_its_uploads_and_says_where(chat, home):
    assert str(home / "uploads" / "birds") in chat("/delete-store birds")
    chat("/ccs birds", "/sync")
    assert (sources(chat), files_holding(home / "uploads", "cranes")) == ([], ["birds/crane.txt"])
