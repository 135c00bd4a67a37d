"""A disk that fills, and a home that cannot be written."""

import ctypes
import json
import os
import resource
import subprocess
import sys
import threading
import time
import zipfile

import pytest

from memorybot import Memorybot
from memorybot.services.watching import Watcher
from tests.support.chat import write

_DROP_FROM_BOUNDING_SET, _OVERRIDE_PERMISSIONS = 24, 1


def restricted(restrict, *arguments, stdin=""):
    command = [sys.executable, "-m", "memorybot", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, preexec_fn=restrict, timeout=120)
    assert done.returncode in (0, 1), done.stderr
    assert not any(word in done.stderr for word in ("Traceback", "unexpected", "panicked")), done.stderr
    return done


def full_at(size):
    """No file can grow past this size, which needs no right to mount a small disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def without_roots_power():
    if os.getuid() == 0:
        assert ctypes.CDLL(None).prctl(_DROP_FROM_BOUNDING_SET, _OVERRIDE_PERMISSIONS, 0, 0, 0) == 0


def exported(tmp_path):
    with Memorybot() as bot:
        bot.export_history(tmp_path / "all.jsonl")
        assert bot.doctor()
    return [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("size", [0, 40_000, 100_000, 400_000])
def test_what_a_full_disk_lets_through_is_kept(run, provider, handbook, tmp_path, home, size):
    run("ask", "Before")
    answer = " ".join(f"word{number}" for number in range(4_000))
    provider.say(answer)
    asked = restricted(full_at(size), "ask", "Tell me")
    big = write(tmp_path / "big.md", "\n".join(f"# Part {n}\n\n{f'heron{n} ' * 50}\n" for n in range(300)))
    added = restricted(full_at(size), "add", big)
    assert (added.returncode, "space" in added.stderr) == (1, True), added.stderr
    provider.chat_script.clear()

    kept = [message["content"] for message in exported(tmp_path)]
    shown = asked.stdout.partition("\n")[0]
    assert kept == ["Before", "Noted.", *(["Tell me", shown] if shown else [])]
    assert not shown or "".join(path.read_text() for path in home.glob("chat_logs/*.md")).count(shown) == 1
    assert ("1 source added" in added.stdout) == ("1 source unchanged" in run("add", big).stdout)
    assert "heron299" in run("search", "heron299").stdout


def test_an_exchange_that_could_not_be_recorded_goes_in_before_the_next(open_chat, provider, home):
    chat = open_chat()
    chat("First")
    (log,) = home.glob("chat_logs/*.md")
    log.rename(away := log.with_name("away"))
    log.mkdir()
    assert "The last exchange is kept" in chat("Second")
    assert "Noted" not in chat("Refused")
    log.rmdir()
    away.rename(log)
    chat("Third")
    assert [message.text for message in chat.session.transcript(9)[::2]] == ["First", "Second", "Third"]
    assert [line for line in log.read_text().splitlines() if line[:1] == ">"][::2] == ["> First", "> Second", "> Third"]


def test_a_read_only_home_says_so_and_asks_no_model(run, provider, handbook, home, tmp_path):
    run("ask", "Before")
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    try:
        for arguments in (["ask", "Hello"], ["add", write(tmp_path / "a.txt", "Heron")], ["forget", "-y", "Before"]):
            done = restricted(without_roots_power, *arguments)
            assert (done.returncode, str(home) in done.stderr, "writable" in done.stderr) == (1, True, True)
        assert "writable" in restricted(without_roots_power, stdin="Hello\n").stderr
        assert len(provider.chats) == 1
        assert "Before" in restricted(without_roots_power, "logs").stdout
        for arguments in (["export", "all.jsonl"], ["backup", "b.zip"]):
            assert restricted(without_roots_power, *arguments).returncode == 0
        assert "Before" in (tmp_path / "all.jsonl").read_text()
        assert "memory/record.sqlite" in zipfile.ZipFile(tmp_path / "b.zip").namelist()
        assert "cannot be written to" in restricted(without_roots_power, "doctor").stderr
        assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)


def test_a_file_in_the_place_of_the_memory_is_named_once_over_pipes(home, run):
    write(home / "memory", "A note.")
    assert run(stdin="Hello\n").stderr.count(f"A file is in the place of a folder: {home / 'memory'}") == 1


def test_the_watcher_does_not_repeat_the_failure_of_the_start(home, open_chat, monkeypatch):
    write(home / "memory", "A note.")
    session, told, has_ticked = open_chat().session, [], threading.Event()

    def ticks(*_):
        while True:
            yield False
            has_ticked.set()
            time.sleep(0.01)

    monkeypatch.setattr(Watcher, "_ticks", ticks)
    (failure,) = session.start().follow()
    session.watch(told.append)
    assert has_ticked.wait(20)
    assert (failure.error.message.endswith("memory."), told) == (True, [])
