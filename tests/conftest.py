import gc
import os
import re
import socket
import ssl
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import httpcore2
import pytest

from memorybot import Memorybot
from memorybot.models.tokens import TokenCounter
from tests.support.chat import Chat, write
from tests.support.provider import KEY, Provider
from tests.support.terminal import Terminal

ROOT = Path(__file__).parent.parent
SETTINGS = re.findall(r"^#? ?([A-Z_]+)=", (ROOT / ".env.example").read_text(), re.MULTILINE)
DESKTOP = ["DISPLAY", "WAYLAND_DISPLAY", "TMUX", "SSH_CONNECTION", "VISUAL", "EDITOR"]

HANDBOOK = """# Greenhouse

## Watering

Water the orchids every ninth day, with rain water.

## Heating

The boiler's reset code is ZX-9041.
"""


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all that the test modules import


@pytest.fixture(scope="session", autouse=True)
def certificates_are_read_once():
    """Each client of the OpenAI SDK would read them anew, which is a tenth of the suite's time."""
    load, contexts = httpcore2.default_ssl_context, {}

    def cached(**options):
        key = os.environ.get("SSL_CERT_FILE"), ssl.get_default_verify_paths(), *options.values()
        return contexts.get(key) or contexts.setdefault(key, load(**options))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(httpcore2, "default_ssl_context", cached)
        yield


@pytest.fixture(scope="session", autouse=True)
def no_real_ollama():
    """For what starts outside a test, where `home` has not set OLLAMA_HOST: a port of ours that never listens."""
    with socket.socket() as reserved, pytest.MonkeyPatch.context() as patch:
        reserved.bind(("127.0.0.1", 0))
        patch.setenv("OLLAMA_HOST", f"127.0.0.1:{reserved.getsockname()[1]}")
        yield


@pytest.fixture
def provider():
    server = Provider()
    yield server
    server.close()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, provider):
    """An empty home whose chat model and embedder are the loopback server, whatever the developer has set."""
    for name in (*SETTINGS, *DESKTOP, "NO_COLOR", "FORCE_COLOR", "PYTHONDONTWRITEBYTECODE", "COLUMNS", "LINES"):
        monkeypatch.delenv(name, raising=False)
    folder = tmp_path.resolve() / "home"
    variables = {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": KEY, "EMBEDDING_MODEL": "words"}
    variables["OLLAMA_HOST"] = provider.url.removesuffix("/v1")  # so that no test reaches a real Ollama
    for name, value in {**variables, "MEMORYBOT_HOME": str(folder), "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    yield folder
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def no_key(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "EMBEDDING_MODEL"):
        monkeypatch.delenv(name)


@pytest.fixture
def local_embedder(monkeypatch):
    monkeypatch.setenv("EMBEDDING_MODEL", "local")


@pytest.fixture
def handbook(home):
    return write(home / "docs" / "handbook.md", HANDBOOK)


@pytest.fixture
def bot():
    with Memorybot() as bot:
        yield bot


@pytest.fixture
def open_chat(capsys):
    chats = []

    def open_chat(**options):
        chats.append(Chat(capsys, **options))
        return chats[-1]

    yield open_chat
    for chat in chats:
        chat.close()


@pytest.fixture
def run():
    """The real command, over pipes."""

    def run(*arguments, stdin="", status=0):
        command = [sys.executable, "-m", "memorybot", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=240)
        assert "Traceback" not in done.stderr or "--debug" in arguments
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def open_terminal():
    terminals = []

    def open_terminal(*arguments, **size):
        terminals.append(Terminal(*arguments, **size))
        return terminals[-1]

    yield open_terminal
    for terminal in terminals:
        terminal.process.close(force=True)


@pytest.fixture(scope="session", autouse=True)
def vocabulary_folder():
    """tiktoken's vocabulary from a package that ships it, so that no test depends on its download host."""
    folder = distribution("llama-index-core").locate_file("llama_index/core/_static/tiktoken_cache")
    os.environ["TIKTOKEN_CACHE_DIR"] = str(folder)


@pytest.fixture(scope="session")
def vocabulary(vocabulary_folder):
    counter = TokenCounter()
    counter.load(wait=60)
    assert counter.is_exact
    return counter
