"""Two terminals, a service and a backup on one home."""

import json
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from memorybot import Memorybot
from tests.support.chat import write
from tests.support.server import running

TURNS = 12


def test_all_of_them_keep_all_they_say(open_terminal, run, provider, handbook, home, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMORYBOT_API_TOKEN", "sesame")
    terminals = {name: open_terminal(lines=300) for name in "ab"}

    def type_in(name):
        terminal = terminals[name]
        for turn in range(TURNS):
            path = write(tmp_path / f"{name}{turn}.txt", f"Heron {name}{turn}")
            terminal.enter(f"/docs {path}", until=lambda turn=turn: terminal.text.count("1 source added (1 ") > turn)
            terminal.enter(f"Said {name}{turn}", until=lambda turn=turn: terminal.text.count("Noted.") > turn)
        assert (terminal.quit(), "Error" in terminal.text) == (0, False)

    def call(url):
        for turn in range(TURNS):
            body = {"user": "ann", "text": f"Said c{turn}"}
            httpx.post(f"{url}/messages", json=body, headers={"Authorization": "Bearer sesame"}).raise_for_status()

    with ThreadPoolExecutor() as pool, running("serve") as url:
        jobs = [pool.submit(type_in, "a"), pool.submit(type_in, "b"), pool.submit(call, url)]
        run("backup", "meanwhile.zip")
        for job in jobs:
            job.result()

    run("export", "all.jsonl")
    said = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    wanted = Counter(f"Said {name}{turn}" for name in "ab" for turn in range(TURNS))
    assert Counter(line["content"] for line in said if line["role"] == "user") == wanted
    assert len({line["conversation"] for line in said}) == 2
    assert "".join(path.read_text() for path in home.glob("chat_logs/*.md")).count("> Said") == 2 * TURNS
    heard = []
    with Memorybot(on_event=heard.append) as bot:
        assert len(bot.search("herons", 100)) == 2 * TURNS
        assert len(bot.session("ann").transcript(100)) == 2 * TURNS
        assert bot.doctor(), heard
    with zipfile.ZipFile(tmp_path / "meanwhile.zip") as archive:
        archive.extractall(tmp_path / "restored")
    assert "ninth day" in run("--home", "restored", "search", "orchids").stdout
    run("--home", "restored", "doctor")
