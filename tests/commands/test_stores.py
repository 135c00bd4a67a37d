from tests.support.chat import files_holding, write
from tests.support.provider import Refusal


def test_reindex_is_resumable_and_search_works_until_the_switch(open_chat, provider, home):
    write(home / "docs" / "big.md", "\n".join(f"# Part {n}\n\nThe word is w{n}x.\n" for n in range(200)))
    chat = open_chat()
    chat("My ferret eats at dawn.")
    provider.embeddings.clear()
    provider.embedding_script.extend([None, Refusal(403, {"message": "Down"})])
    assert "/reindex goes on from here" in chat("/reindex better")
    assert "w150x" in chat("/search w150x")
    assert provider.embeddings[-1]["model"] == "words"

    shown = open_chat()("/reindex better", "/lcs")
    assert "The store default now uses the embedder better.\nThe memory now uses the embedder better." in shown
    again = [text for request in provider.embeddings if request["model"] == "better" for text in request["input"]]
    assert len(again) == len(set(again)) == 202
    assert "w150x" in chat("/search w150x")  # the first session follows the switch
    assert provider.embeddings[-1]["model"] == "better"


def test_reindex_to_vectors_of_another_size(open_chat, provider, handbook):
    chat = open_chat()
    chat("My ferret eats at dawn.", "/reindex memory local")
    provider.embeddings.clear()
    assert "eats at dawn" in chat("/recall When is my pet fed?")
    assert provider.embeddings == []
    provider.dimensions = 32
    assert "keywords alone" not in chat("/reindex store", "/search orchids")


def test_a_renamed_store_keeps_its_documents_and_conversations(open_chat, provider, tmp_path):
    write(tmp_path / "pets.txt", "Ferrets are weasels.")
    chat = open_chat()
    chat("/ccs pets", "/docs pets.txt", "My ferret eats at dawn.", "/rename-store animals", "Are ferrets weasels?")
    assert provider.chats[-1]["messages"][1]["content"] == "My ferret eats at dawn."
    assert "Ferrets are weasels." in provider.prompt()
    assert "in the store animals" in chat("/ccs default", "/recall ferret dawn")
    assert "already a store default" in chat("/rename-store animals default")
    assert "pets" not in chat("/lcs")


def test_a_store_is_deleted_with_or_without_its_conversations(open_chat, home):
    chat = open_chat(interactive=True)
    chat("/ccs a", "My ferret eats at dawn.", "/ccs b", "My parrot sings at dusk.")
    assert "keeping its 1 conversation?" in chat("/delete-store a", "yes")
    assert "current store is default" in chat("/delete-store b --conversations", "yes")
    assert sorted(path.name for path in (home / "db").iterdir()) == ["default"]
    assert "eats at dawn" in chat("/recall ferret")
    assert files_holding(home / "memory", "parrot") == []
    assert "no store b" in chat("/delete-store b")


def test_a_store_that_another_terminal_made_anew_takes_what_is_added(open_chat, tmp_path):
    here, there = open_chat(), open_chat()
    here("/search heron")
    there("/delete-store default")
    here(f"/docs {write(tmp_path / 'a.txt', 'Herons nest.')}")
    assert "Herons nest." in open_chat()("/search heron")


def test_a_private_store_keeps_its_wall_when_another_terminal_renames_it(open_chat):
    here, there = open_chat(), open_chat()
    here("/ccs work", "/private on")
    there("/rename-store work job")
    here("My salary is 5150.")
    assert "5150" not in there("/ccs default", "/recall salary")


def test_a_second_reindex_waits_its_turn(open_chat, provider, tmp_path):
    here, there = open_chat(), open_chat()
    write(tmp_path / "a.md", "# Part\n\nHerons nest.\n\n" * 300)
    here("/docs a.md")
    under_way = here.session.handle("/reindex store wide")
    next(under_way)
    for embedder in ("wide", "words"):
        assert "being reindexed by another" in there(f"/reindex store {embedder}")
    list(under_way)
    provider.embeddings.clear()
    assert "wide" in there("/search heron", "/lcs")
    assert provider.embedded == ["heron"]
