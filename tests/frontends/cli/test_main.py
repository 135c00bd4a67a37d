import json
import shutil
import subprocess
import sys

import pytest

from memorybot import __version__
from tests.support.chat import write
from tests.support.provider import KEY, Refusal, Reply


@pytest.mark.slow
def test_ask_attaches_stdin_and_continues(run, provider, handbook):
    provider.say("Every ninth day [1].")
    answer = json.loads(run("ask", "--json", "Water the orchids?", stdin="attached\ntext\n").stdout)
    assert answer["answer"] == "Every ninth day [1]."
    assert answer["usage"]["prompt_tokens"] == 11
    assert [answer["sources"][0][key] for key in ("number", "cited", "source")] == [1, True, str(handbook)]
    assert provider.prompt().endswith("Water the orchids?\n\nattached\ntext")

    run("ask", "-c", "And then?")
    assert provider.chats[-1]["messages"][2]["content"] == "Every ninth day."  # the old mark is gone
    run("ask", "Something else")
    assert len(provider.chats[-1]["messages"]) == 2


@pytest.mark.slow
def test_add_and_search(run, provider, tmp_path):
    notes = write(tmp_path / "notes.txt", "Tulips like sand.")
    done = run("--store", "garden", "add", "notes.txt", "missing.txt", status=1)
    assert "1 source added" in done.stdout
    assert "Skipped missing.txt" in done.stderr

    lines = run("--store", "garden", "search", "--json", "-k", "1", "-", stdin="tulips\n\nsand\n").stdout.splitlines()
    first, empty, _ = map(json.loads, lines)
    assert empty == []
    assert list(first[0]) == ["id", "text", "source", "location", "score"]
    assert (first[0]["text"], first[0]["source"], first[0]["location"]) == ("Tulips like sand.", str(notes), "line 1")
    assert provider.chats == []


@pytest.mark.slow
def test_emptying_db_resets_documents_only(run, home, tmp_path):
    run("add", write(tmp_path / "notes.txt", "Tulips like sand."))
    run("ask", "My ferret eats at dawn.")
    shutil.rmtree(home / "db")
    assert run("search", "--json", "tulips").stdout == "[]\n"
    assert "ferret eats at dawn" in run("search", "--memory", "ferret").stdout


@pytest.mark.slow
def test_logs(run, provider, handbook):
    provider.say("Every ninth day.")
    run(stdin="Water the orchids?\nGoodbye\n")
    log = run("logs", "today").stdout
    assert "store default\n\n**You**\n\n> Water the orchids?\n\n**memorybot**\n\n> Every ninth day." in log
    assert "- [1] handbook.md" in log
    assert "Goodbye" not in run("logs", "--search", "NINTH orchids").stdout
    assert "is not a day" in run("logs", "../x", status=2).stderr


def test_a_stream_without_a_finish_reason_fails_and_keeps_the_part(run, provider):
    provider.say(Reply("Half an", finish_reason=None))
    done = run("ask", "Tell me", status=1)
    assert done.stdout == "Half an\n"
    assert "broke off" in done.stderr
    assert "(cut off)" in run("logs").stdout


def test_debug_shows_a_traceback_and_no_key(run, provider):
    provider.say(Refusal(400, {"message": f"Bad thing near {KEY}"}))
    errors = run("--debug", "ask", "Hello", status=1).stderr
    assert "Traceback" in errors
    assert KEY not in errors


@pytest.mark.parametrize(
    "arguments", [("--store", "../x", "ask", "hi"), ("nonsense",), ("ask",), ("search", "-k", "-1", "x")]
)
def test_bad_usage_exits_2(run, arguments):
    assert "Error" in run(*arguments, status=2).stderr


def test_version(run):
    assert run("--version").stdout == f"memorybot {__version__}\n"


@pytest.mark.parametrize(
    "modules",
    ["memorybot.frontends.cli.main, memorybot.frontends.repl.line_editor", "memorybot.frontends.repl.loop"],
    ids=["before the prompt is painted", "before it takes keys"],
)
def test_the_prompt_waits_for_nothing_heavy(modules):
    imported = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert not {"click", "numpy", "openai", "pydantic", "rich", "sqlalchemy"} & set(imported.split())
