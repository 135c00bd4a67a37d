"""The offer of Ollama. OLLAMA_HOST names the loopback server."""

import os
import threading

import httpx
import pytest

from memorybot.config import load_settings, read_env_file
from memorybot.models.endpoints import find_endpoint, ollama_host
from tests.support.provider import Refusal

ASKED = "Ollama is running on this machine. Use its qwen3:8b instead of the small model?"
NOT_FOR_CHAT = [
    {"name": "all-minilm:latest", "details": {"family": "bert"}},
    {"name": "embeddinggemma:latest", "details": {"family": "gemma3"}},
    {"name": "vectors:latest", "capabilities": ["embedding"]},
    {"name": "gpt-oss:120b-cloud", "remote_host": "https://ollama.com:443", "capabilities": ["completion"]},
]


@pytest.fixture(autouse=True)
def ollama(no_key, provider, monkeypatch, tmp_path):
    monkeypatch.setenv("EMBEDDING_MODEL", "words")  # never called, and spares loading the real one
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))  # as does an empty cache for the small model
    provider.key = None
    provider.tags = {"models": [*NOT_FOR_CHAT, {"name": "qwen3:8b"}, {"name": "gemma3:latest"}]}
    return provider


@pytest.fixture
def start(open_chat):
    """Starts a chat as a front end does. Gives it, and what the offer said."""

    def start(interactive=True):
        chat = open_chat(interactive=interactive)
        chat.session.start(offers_ollama=True).wait()
        return chat, "\n".join(event.text for event in chat.session.offer_ollama())

    return start


def test_a_yes_is_checked_and_kept(start, ollama, home):
    chat, said = start()
    assert (said, ollama.chats) == (ASKED, [])
    assert "Now using qwen3:8b (ollama)" in chat("yes")
    assert read_env_file(home) == {"PROVIDER": "ollama", "MODEL": "qwen3:8b"}
    chat, said = start()
    assert (said, "Unchecked" in chat("Hello"), ollama.chats[-1]["model"]) == ("", False, "qwen3:8b")


@pytest.mark.parametrize("reply", ["no", "/cc"])
def test_it_is_asked_once_and_a_later_key_still_counts(start, ollama, home, reply):
    start()[0](reply)
    assert (start()[1], ollama.gets) == ("", ["/api/tags"])
    assert load_settings(home, {"GROQ_API_KEY": "k"}).provider == "groq"


def test_a_model_that_fails_is_not_saved(start, ollama, home):
    ollama.say(Refusal(400, {"message": "does not support chat"}))
    assert "/setup ollama tries again" in start()[0]("yes")
    assert read_env_file(home) == {}


def test_a_pipe_is_told_once_and_the_question_is_kept(start):
    chat, said = start(interactive=False)
    assert ("/setup ollama" in said, chat.session.question, chat.session.settings.provider) == (True, None, "local")
    assert (start(interactive=False)[1], start()[1]) == ("", ASKED)


def test_with_no_chat_model_it_says_how_to_get_one(start, ollama):
    ollama.tags = {"models": NOT_FOR_CHAT}
    assert "After `ollama pull llama3.2`, /setup ollama" in start()[1]
    ollama.tags = {"models": [{"name": "qwen3:8b"}, {"name": "llama3.2:latest"}]}
    assert "Use its llama3.2 instead" in start()[1]


@pytest.mark.parametrize("tags", [None, [], {}, {"models": [1]}, {"models": [{"name": None}]}])
def test_another_program_on_the_port_is_not_offered(start, ollama, tags):
    ollama.tags = tags
    assert (start()[1], ollama.gets) == ("", ["/api/tags"])


@pytest.mark.parametrize(
    "variables",
    [
        {"PROVIDER": "local"},
        {"LOCAL_MODEL": "mine.gguf"},
        {"OLLAMA_HOST": "gpu.invalid"},
        {"OLLAMA_HOST": "localhost:port"},
        {"OLLAMA_BASE_URL": "http://gpu.invalid/v1"},
    ],
)
def test_it_does_not_look_after_a_choice_or_beyond_this_machine(start, monkeypatch, variables):
    asked = []
    monkeypatch.setattr(httpx.Client, "get", lambda _, url: asked.append(url))
    os.environ.update(variables)
    assert (start()[1], asked) == ("", [])


def test_setup_picks_an_installed_model(open_chat):
    assert "Now using qwen3:8b (ollama)" in open_chat()("/setup ollama")


def test_no_line_waits_for_a_silent_server(open_chat, ollama, monkeypatch):
    monkeypatch.setattr("memorybot.models.ollama._SECONDS", 60)
    tags, may_answer = ollama.tags, threading.Event()
    ollama.tags = lambda: may_answer.wait() and tags
    chat = open_chat(interactive=True)
    chat.session.start(offers_ollama=True)
    chat("/sources")
    may_answer.set()
    assert [event.text for event in chat.session.offer_ollama()] == [ASKED]


def test_in_a_terminal(open_terminal, ollama):
    terminal = open_terminal()
    terminal.wait_for(ASKED)
    terminal.enter("y", until="default | qwen3:8b")
    assert "Now using qwen3:8b" in terminal.text


@pytest.mark.parametrize(
    ("value", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":8080", "http://127.0.0.1:8080/v1"),
        ('"localhost:8080"', "http://localhost:8080/v1"),
        ("http://127.0.0.1", "http://127.0.0.1:80/v1"),
        ("https://localhost/ollama/", "https://localhost:443/ollama/v1"),
        ("::", "http://[::1]:11434/v1"),
        ("[::1]:8080", "http://[::1]:8080/v1"),
        ("192.0.2.7:8080", ""),
        ("localhost:99999", ""),
        ("ftp://localhost", ""),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(home, value, url):
    assert ollama_host(value) == url
    assert find_endpoint(load_settings(home, {"OLLAMA_HOST": value}), "ollama").url == (
        url or "http://localhost:11434/v1"
    )
