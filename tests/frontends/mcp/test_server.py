"""The real command, on a real pipe."""

import json
import signal
import subprocess
import sys

import pytest

from tests.support.chat import files_holding, import_history, write

INITIALIZE = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "old", "version": "1"}}


@pytest.fixture
def connect():
    from tests.support.mcp import connect  # the SDK takes a second to import, which other workers are spared

    return connect


def test_a_client_lists_and_calls_the_tools(connect, handbook, provider):
    with connect(name="claude-code") as client:
        tools = client.tools()
        assert {name: list(tool.input_schema["properties"]) for name, tool in tools.items()} == {
            "search": ["query", "source", "exact", "store"],
            "read": ["source", "part", "store"],
            "list_sources": ["source", "store"],
            "query_table": ["source", "sql", "sheet", "store"],
            "recall": ["query", "since", "until", "role", "around", "store"],
            "remember": ["text"],
        }
        assert [name for name, tool in tools.items() if not tool.annotations.read_only_hint] == ["remember"]
        assert "[1] handbook.md, Greenhouse > Watering" in client("search", query="water the orchids")
        assert "given by claude-code" in client("remember", text="The user grows orchids")
        assert "The user grows orchids (noted by claude-code" in client("recall", query="orchids")
        assert "query: Field required" in client("search", is_error=True)
        assert "There is no tool 'forget'" in client("forget", is_error=True)
    assert provider.chats == provider.side_calls == provider.judgements == []


@pytest.mark.slow
def test_two_servers_and_a_chat_share_a_home_without_a_key(connect, open_chat, home, monkeypatch, local_embedder):
    chat = open_chat()
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name)
    with connect() as one, connect("--read-only") as other:
        assert "remember" not in other.tools()
        other("remember", is_error=True, text="I like tea")
        import_history(chat.bot, [("2024-05-01", ["The safe opens with marmalade.", "Noted."])])
        chat("My vault's password is Quokka.")
        one("remember", text="The user's locker opens with marmalade")
        for client in (one, other):
            assert client("recall", query="marmalade").count("marmalade") == 2
            assert "Quokka" in client("recall", query="vault password")
        assert "Erased" in chat("/forget marmalade")
        for client in (one, other):
            assert "marmalade" not in client("recall", query="what opens the safe?") + client("recall")
    assert files_holding(home, "marmalade") == []


@pytest.mark.parametrize("stop", ["end of input", pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_only_the_protocol_reaches_stdout(home, handbook, stop):
    write(home / "docs" / "broken.pdf", b"%PDF-1.4 and nothing else")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "memorybot", "mcp"], text=True, **pipes) as server:

        def send(method, **fields):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in fields else None

        assert send("initialize", id=1, params=INITIALIZE)["serverInfo"]["name"] == "memorybot"
        send("notifications/initialized")
        assert "handbook.md" in str(send("tools/call", id=2, params={"name": "list_sources"}))
        assert "by old" in str(send("tools/call", id=3, params={"name": "remember", "arguments": {"text": "Tea"}}))
        server.stdin.close() if stop == "end of input" else server.send_signal(stop)
        assert server.wait(30) == (0 if stop == "end of input" else -stop)
        assert server.stdout.read() == ""
        assert "broken.pdf" in server.stderr.read()


def test_an_unknown_store_is_refused_at_the_start(run, home):
    done = run("mcp", "--store", "wrok", status=2)
    assert (done.stdout, done.stderr) == ("", "Error: There is no store wrok. The stores are: default.\n")
    assert not list(home.rglob("wrok"))
