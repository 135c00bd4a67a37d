import json
from pathlib import Path

import pytest

from memorybot.config import load_settings
from memorybot.events import Progress, finish
from memorybot.models.downloads import wait_for_lock
from memorybot.retrieval import embedding
from memorybot.storage.sql.vectors import VectorRecord
from memorybot.workspace import Workspace
from tests.support.chat import write
from tests.support.provider import Refusal


@pytest.mark.parametrize(
    ("overrides", "embedder"),
    [
        ({"OPENAI_BASE_URL": ""}, "text-embedding-3-small"),
        ({}, "local"),
        ({"EMBEDDING_MODEL": "MultiLingual"}, "multilingual"),
        ({"EMBEDDING_MODEL": "Another"}, "Another"),
        ({"OPENAI_BASE_URL": "", "PROVIDER": "local"}, "local"),
        ({"OPENAI_BASE_URL": "", "PROVIDER": "groq"}, "local"),
    ],
)
def test_only_openai_itself_embeds_by_default(home, overrides, embedder):
    settings = load_settings(home, {"EMBEDDING_MODEL": "", **overrides})
    assert Workspace(settings).models.preferred_embedder == embedder


def test_a_store_keeps_its_embedder(open_chat, provider, handbook, monkeypatch):
    open_chat()("/lcs")
    monkeypatch.setenv("EMBEDDING_MODEL", "another")
    shown = open_chat()("/search orchids")
    assert "was built with the embedder words and keeps it. Run /reindex to switch to another." in shown
    assert "every ninth day" in shown
    assert {request["model"] for request in provider.embeddings} == {"words"}


def test_a_local_provider_does_not_call_a_remote_embedder_unasked(open_chat, provider, handbook, monkeypatch):
    open_chat()("/lcs")
    provider.embeddings.clear()
    monkeypatch.delenv("EMBEDDING_MODEL")
    monkeypatch.setenv("PROVIDER", "local")
    shown = open_chat()("/search orchids")
    assert "keywords alone" in shown
    assert "/reindex" in shown
    assert "every ninth day" in shown
    assert provider.embeddings == []


def test_vectors_of_another_size_are_never_mixed_in(open_chat, provider, handbook):
    open_chat()("/lcs")
    provider.dimensions = 64
    shown = open_chat()("/search orchids")
    assert "(256 dimensions), but words gives 64. Run /reindex" in shown
    assert "every ninth day" in shown


@pytest.mark.parametrize("name", ["local", "multilingual"])
def test_an_embedded_embedder_is_named_in_any_letter_case(home, name):
    assert Workspace(load_settings(home, {"PROVIDER": "local"})).models.embedder(name.upper()).name == name


def test_doctor_does_not_fetch_the_multilingual_model(run, monkeypatch, tmp_path):
    monkeypatch.setenv("EMBEDDING_MODEL", "multilingual")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert "multilingual will be fetched when it is first needed" in run("doctor").stdout


def test_a_second_download_waits_for_the_first(tmp_path):
    second = wait_for_lock(tmp_path)
    with finish(wait_for_lock(tmp_path)):
        assert isinstance(next(second), Progress)
    with finish(second):
        pass


def add_notes(home, count, odd=""):
    for number in range(count):
        write(home / "docs" / f"n{number:02}.txt", f"Note on topic{number}. {odd if number == 1 else ''}")


@pytest.mark.parametrize(("status", "cap"), [(400, 10), (413, 32), (422, 1)])
def test_a_cap_on_batches_is_found_and_kept(open_chat, provider, home, status, cap):
    refused = []
    provider.embedding_gate = lambda body: len(body["input"]) > cap and (refused.append(1) or Refusal(status))
    add_notes(home, 40)
    shown = open_chat()("/lcs", "/remember I keep bees", "What of topic7?", "And why is that?")
    assert "keywords" not in shown
    assert len([text for text in provider.embedded if "Note on topic" in text]) == 40
    assert 0 < len(refused) <= 5


def test_a_refusal_of_any_batch_is_reported_and_sets_no_cap(open_chat, provider, home):
    provider.embedding_gate = lambda body: Refusal(400, body=[{"error": {"code": 400, "message": "Wrong region"}}])
    add_notes(home, 20)
    chat = open_chat()
    assert "Wrong region" in chat("/lcs")
    provider.embedding_gate = lambda body: None
    chat("/sync")
    assert [len(request["input"]) for request in provider.embeddings] == [20]


@pytest.mark.parametrize("number", [0.0, float("nan"), float("inf")])
def test_a_vector_without_meaning_is_not_stored_and_holds_up_no_other(open_chat, provider, home, number):
    sound = provider.vector
    provider.vector = lambda text: [number] * 256 if "Zarquon" in text else sound(text)
    add_notes(home, 3, odd="Zarquon")
    chat = open_chat()
    assert "no usable vector for 1 passage" in chat("/lcs")
    assert "now uses the embedder other" in chat("/reindex other")
    assert "keywords alone" in chat("/search Zarquon")
    chat("/search topic0")
    provider.embeddings.clear()
    chat("/search topic2")
    assert provider.embedded == ["topic2"]
    provider.vector = sound
    chat("/sync")
    assert ["Zarquon" in text for text in provider.embedded[1:]] == [True]


def refuse(provider, word, status=400):
    refusal = Refusal(status, {"message": "Not this text"})
    provider.embedding_gate = lambda body: any(word in text for text in body["input"]) and refusal


@pytest.mark.parametrize("status", [400, 413])
def test_a_text_that_is_refused_holds_up_no_other_and_sets_no_cap(open_chat, provider, home, status):
    refuse(provider, "Zarquon", status)
    add_notes(home, 20, odd="Zarquon")
    chat = open_chat()
    shown = chat("/lcs")
    assert shown.count("no usable vector for 1 passage, left to keywords") == 1
    assert ("Not this text" in shown) == (status == 400)
    assert len([text for text in provider.embedded if "Note on topic" in text]) == 19
    assert max(len(request["input"]) for request in provider.embeddings) == 17
    assert "left to keywords" in chat("/sync")  # now it waits alone
    assert "n01.txt" in chat("/search Zarquon")
    assert "now uses the embedder other" in chat("/reindex other")


def test_a_refused_message_or_fact_holds_up_no_later_one(open_chat, provider):
    refuse(provider, "Zarquon")
    chat = open_chat()
    chat("/remember Zarquon is my cat", "/remember I keep bees", "Zarquon eats at dawn.")
    assert "keywords alone" not in chat("My heron eats at dusk.", "And the ferret?")
    assert {"I keep bees", "My heron eats at dusk."} <= set(provider.embedded)


def test_an_embedder_that_refuses_every_passage_replaces_nothing(open_chat, provider, home):
    add_notes(home, 3)
    chat = open_chat()
    chat("/lcs")
    refuse(provider, "Note")
    shown = chat("/reindex other")
    assert "Not this text" in shown
    assert "The old vectors stay in use" in shown


def test_an_embedder_that_gives_only_zeros_replaces_nothing(open_chat, provider, home):
    add_notes(home, 3)
    chat = open_chat()
    chat("/lcs")
    provider.vector = lambda text: [0.0] * 256
    shown = chat("/reindex other")
    assert "no usable vector" in shown
    assert "The old vectors stay in use" in shown


@pytest.mark.parametrize("said", [[], ["My ferret eats at dawn.", "/new"]])
def test_reindex_after_a_change_of_dimension_covers_the_memory_and_the_facts(open_chat, provider, handbook, said):
    chat = open_chat()
    chat("/remember I keep bees", *said, "/search orchids")
    chat.bot.ask("Which hive?", save=False)
    provider.dimensions = 64
    provider.embeddings.clear()
    chat("/reindex")
    assert "keywords" not in chat("When does my ferret eat?")
    assert {"I keep bees", *said[:1]} <= set(provider.embedded)


def test_a_reindex_that_was_cut_begins_again_if_the_dimension_has_changed(open_chat, provider, home):
    add_notes(home, 3)
    chat = open_chat()
    chat("/lcs")
    provider.embedding_script.extend([Refusal(400), None, Refusal(403)])
    assert "goes on from here" in chat("/reindex other")
    provider.dimensions = 64
    assert "now uses the embedder other" in chat("/reindex other")


def test_a_declined_backlog_is_not_counted_again_and_new_messages_are_embedded(open_chat, provider, monkeypatch):
    monkeypatch.setattr(embedding, "_CONFIRM_ABOVE_TOKENS", 1_000)
    usual = {"conversation": "c", "role": "user", "time": "2024-01-01T10:00:00"}
    lines = (json.dumps(usual | {"content": f"Old line {n}."}) for n in range(500))
    write(Path("old.jsonl"), "\n".join(lines))
    chat = open_chat(interactive=True)
    assert "to a paid embedder?" in chat("/import old.jsonl")
    chat("no")
    read, texts = [], VectorRecord.texts
    monkeypatch.setattr(VectorRecord, "texts", lambda self, ids: read.extend(ids) or texts(self, ids))
    provider.say("First reply.", "Second reply.")
    chat("My ferret eats at dawn.")
    open_chat()("And my heron at dusk.")
    assert {"First reply.", "Second reply."} <= set(provider.embedded)
    assert len(read) < 10
    chat("/sync", "yes")
    assert len([text for text in provider.embedded if text.startswith("Old line")]) == 500
