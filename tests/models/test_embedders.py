import pytest

from memorybot.config import load_settings
from memorybot.events import Progress, finish
from memorybot.models.downloads import wait_for_lock
from memorybot.workspace import Workspace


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
