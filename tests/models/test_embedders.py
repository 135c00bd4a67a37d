import pytest

from memorybot.config import load_settings
from memorybot.workspace import Workspace


@pytest.mark.parametrize(
    ("overrides", "embedder"),
    [
        ({"OPENAI_BASE_URL": ""}, "text-embedding-3-small"),
        ({}, "local"),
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
