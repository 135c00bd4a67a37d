import json
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from memorybot import Memorybot
from memorybot.commands.registry import all_commands
from memorybot.errors import SettingsError
from memorybot.frontends.cli import servers
from tests.support.chat import files_holding, wait_until, write
from tests.support.provider import Refusal, Reply
from tests.support.server import running

TOKEN = "sesame"


class Client(httpx.Client):
    def say(self, user, text):
        return self.post("/messages", json={"user": user, "text": text}).raise_for_status().json()


@pytest.fixture
def serving(monkeypatch):
    monkeypatch.setenv("MEMORYBOT_API_TOKEN", TOKEN)

    @contextmanager
    def serving(*arguments):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        with running("serve", *arguments) as url, Client(base_url=url, headers=headers, timeout=45) as client:
            yield client

    return serving


def test_it_needs_a_token_a_port_and_its_extra(run, monkeypatch, bot):
    assert "MEMORYBOT_API_TOKEN is not set" in run("serve", status=1).stderr
    monkeypatch.setenv("MEMORYBOT_API_TOKEN", TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in run("serve", "--port", taken.getsockname()[1], status=1).stderr
    for name in ("fastapi", "streamlit"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(SettingsError, match=r"memorybot\[serve\]"):
        servers.run_service(bot, "127.0.0.1", 0)
    with pytest.raises(SettingsError, match=r"memorybot\[web\]"):
        servers.run_browser_page(bot, 0)


def test_ctrl_c_is_a_normal_end(provider, monkeypatch):
    monkeypatch.setenv("MEMORYBOT_API_TOKEN", TOKEN)
    with running("serve", stop=signal.SIGINT) as url:  # which expects the exit status 0
        assert httpx.get(f"{url}/health", timeout=45).json() == {"status": "ok"}


@pytest.mark.slow
def test_a_private_store_is_served_only_by_name_and_a_lost_one_fails(serving, open_chat, run):
    owner = open_chat()
    owner("/ccs diary", "/private")
    assert "diary, is private. Name the store" in run("serve", status=1).stderr
    with serving("--store", "diary") as client:
        assert "only for the owner" in client.say("ann", "/help url")["text"]
        owner("/rename-store journal")
        assert client.post("/messages", json={"user": "ann", "text": "Salary?"}).status_code == 200
        owner("/delete-store journal")
        assert client.post("/messages", json={"user": "ann", "text": "Salary?"}).status_code == 502


@pytest.mark.slow
def test_answers_streams_and_dialogs(serving, handbook, provider, home):
    with serving() as client:
        assert str(client.base_url).startswith("http://127.0.0.1:")
        provider.say("Every ninth day [1].")
        reply = client.say("ann", "How do I water the orchids?")
        assert (reply["text"], reply["choices"]) == ("Every ninth day [1].", [])
        assert (reply["sources"][0]["source"], reply["sources"][0]["cited"]) == ("handbook.md", True)

        provider.say(Reply("Rain water\nonly", stall=True))
        with client.stream("POST", "/messages/stream", json={"user": "ann", "text": "Which water?"}) as stream:
            lines = stream.iter_lines()
            assert [next(lines), next(lines)] == ["event: text", 'data: {"text": "Rain"}']
            provider.closing.set()
            *_, name, data, _ = lines
        assert (name, json.loads(data.removeprefix("data: "))["text"]) == ("event: done", "Rain water\nonly")

        assert client.say("ann", "/reset")["choices"] == ["yes", "no"]
        assert client.say("bob", "yes")["text"] == "Noted."
        assert client.say("ann", "yes")["text"].startswith("Erased 4 messages")

        provider.say(Refusal(401), Refusal(401))
        failed = client.post("/messages", json={"user": "ann", "text": "Hello?"})
        assert (failed.status_code, "127.0.0.1" in failed.text) == (502, False)
        assert client.post("/messages/stream", json={"user": "ann", "text": "Hello?"}).text.startswith("event: error")


@pytest.mark.slow
def test_a_caller_reaches_nothing_but_the_store_and_their_own(serving, run, provider, home, tmp_path):
    secret = write(tmp_path / "secret.txt", "The ferret's vault.")
    run("--store", "shop", "add", write(tmp_path / "prices.txt", "A ferret costs ten euros."))
    run(stdin="/ccs shop\n/remember My ferret is the owner's\nThe ferret of the owner eats at dawn.\n")
    with serving() as client:
        run(stdin="/ccs other\n")
        client.say("ann", "My ferret is Ann's.")
        client.say("ann", "/remember My ferret belongs to Ann")
        client.say("ann", "/cc 0")
        for user in ("owner", "user:ann", "Ann"):
            replies = [client.say(user, text) for text in ("My ferret?", "/recall ferret", "/search ferret", "/why")]
            assert "ten euros" in provider.prompt()
            assert not any(word in json.dumps(replies) + provider.prompt() for word in ("owner", "Ann", str(tmp_path)))
        opened = {command.names[0] for command in all_commands() if command.is_open}
        assert opened == set(
            """/context-config /memory-config /toggle-window-memory /new /resume /retry /think /reset /remember /facts
            /notes /private /forget /search /recall /why /usage /help""".split()
        )
        for name in (name for command in all_commands() if not command.is_open for name in command.names):
            assert "only for the owner" in client.say("eve", f"{name} {secret}")["text"]
        assert "Nothing in the memory" in client.say("eve", "/forget ferret")["text"]
    assert files_holding(home, "vault") == files_holding(home / "chat_logs", "Ann") == []
    with Memorybot() as bot:
        assert not any("Ann" in passage.text for passage in bot.search("ferret", memory=True))


@pytest.mark.slow
def test_refusals(serving, provider):
    message = {"user": "ann", "text": "/cc"}
    with serving() as client:
        for header in ("", "Bearer", "Bearer sesam", "Basic sesame", "Bearer sésame".encode()):
            for path in ("/messages", "/messages/stream"):
                assert client.post(path, json=message, headers={"Authorization": header}).status_code == 401
        assert httpx.get(f"{client.base_url}/health").json() == {"status": "ok"}
        assert "/messages" in httpx.get(f"{client.base_url}/openapi.json").json()["paths"]
        large = json.dumps({"user": "ann", "text": "x" * 1_000_000}).encode()
        as_json = {"Content-Type": "application/json"}
        for body in (large, iter([large[:500_000], large[500_000:]])):
            assert client.post("/messages", content=body, headers=as_json).status_code == 413
        bad = ["", "[]", '{"user": "ann"}', '{"user": "", "text": "a"}', '{"user": "a", "text": " "}', "[" * 100_000]
        for body in [*bad, r'{"user": "\ud800", "text": "a"}']:
            assert client.post("/messages", content=body, headers=as_json).status_code in (400, 422)
        assert "too long" in client.say("bob", "word " * 100_000)["text"]
        statuses = [client.post("/messages", json=message).status_code for _ in range(122)]
        assert statuses == [200] * 120 + [429] * 2
        assert client.say("bob", "/cc")["text"] == "Passages a turn: 6."
    assert provider.chats == []


@pytest.mark.slow
def test_one_users_turns_run_in_order_and_others_beside_them(serving, provider):
    release = threading.Event()
    provider.gate = lambda body: body["messages"][-1]["content"] == "First." and release.wait() and None
    with serving() as client, ThreadPoolExecutor() as pool:
        first = pool.submit(client.say, "ann", "First.")
        wait_until(lambda: provider.chats)
        with client.stream("POST", "/messages/stream", json={"user": "ann", "text": "Second."}) as second:
            assert client.say("bob", "Meanwhile.")["text"] == "Noted."
            assert len(provider.chats) == 2
            release.set()
            second.read()
        assert first.result()["text"] == "Noted."
    assert [message["content"] for message in provider.chats[2]["messages"][1:]] == ["First.", "Noted.", "Second."]


@pytest.mark.slow
def test_it_follows_a_rename_and_reports_a_deletion(serving, open_chat, provider, home, tmp_path):
    owner = open_chat()
    owner("/ccs shop", f"/docs {write(tmp_path / 'hours.md', 'We open at nine.')}", "/ccs default")
    with serving("--store", "shop") as client:
        client.say("ann", "When do you open?")
        owner("/rename-store shop market")
        for user in ("ann", "bob"):
            assert client.say(user, "When do you open?")["sources"][0]["source"] == "hours.md"
        owner("/delete-store market")
        for user in ("ann", "eve"):
            refused = client.post("/messages", json={"user": user, "text": "When do you open?"})
            assert (refused.status_code, "store has been deleted" in refused.text) == (502, True)
    assert [path.name for path in (home / "db").iterdir()] == ["default"]
