"""The real embedder and a real small chat model. The first run fetches 293 MB."""

import json

import pytest

from memorybot import Memorybot
from memorybot.errors import ProviderError
from memorybot.models.local_chat import gguf_path
from tests.support.chat import write

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.slow
def test_with_no_key_real_models_answer_from_a_document(run, no_key, home, monkeypatch):
    monkeypatch.setenv("MODEL", SMALLEST)
    write(home / "docs" / "pets.txt", "The name of the ferret is Pumpernickel.")
    write(home / "docs" / "money.txt", "Invoices are due within thirty days.")

    found = json.loads(run("search", "--json", "When must bills be paid?").stdout)  # no word in common
    assert found[0]["text"] == "Invoices are due within thirty days."
    answer = json.loads(run("ask", "--json", "What is the name of the ferret?").stdout)
    assert "Pumpernickel" in answer["answer"]
    assert answer["sources"][0]["source"].endswith("pets.txt")
    assert (answer["unchecked"], answer["best_passages"][0]["text"]) == (
        True,
        "The name of the ferret is Pumpernickel.",
    )

    monkeypatch.delenv("MODEL")
    monkeypatch.setenv("LOCAL_MODEL", str(gguf_path(SMALLEST)))
    monkeypatch.setenv("MAX_ANSWER_TOKENS", "3")
    assert "cut at MAX_ANSWER_TOKENS" in run("ask", "Tell me a long story.").stderr


def test_the_banner_warns_of_the_small_model(run, no_key):
    assert "it makes things up.\n/setup connects a stronger one." in run(stdin="/quit\n").stderr


@pytest.mark.parametrize(("content", "says"), [(None, "There is no file"), (b"not a model", "Cannot load the model")])
def test_a_bad_local_model(no_key, tmp_path, monkeypatch, content, says):
    if content:
        write(tmp_path / "x.gguf", content)
    monkeypatch.setenv("LOCAL_MODEL", str(tmp_path / "x.gguf"))
    with Memorybot() as bot, pytest.raises(ProviderError, match=says):
        bot.ask("Hello")


def test_a_failed_download_says_what_to_do(run, no_key, provider, tmp_path, monkeypatch):
    for name in ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    errors = run("ask", "Hello", status=1).stderr
    assert "(724 MB)" in errors
    assert "Cannot download HuggingFaceTB/SmolLM2-360M-Instruct" in errors
