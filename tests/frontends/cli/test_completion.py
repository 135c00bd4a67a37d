import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memorybot import Memorybot
from tests.support.chat import write

ODD_NAME = "it's, a (b) $(x).txt"
SHELLS = {
    "bash": (["bash", "--norc"], 'eval "$(memorybot completion bash)"'),
    "zsh": (["zsh", "-f"], 'autoload -Uz compinit; compinit -uD; eval "$(memorybot completion zsh)"'),
    "fish": (["fish", "--no-config", "--private"], "memorybot completion fish | source"),
}


@pytest.fixture
def stores(tmp_path):
    with Memorybot() as bot:
        bot.add(*(write(tmp_path / "notes" / name, name) for name in (ODD_NAME, "2024/report.md", "2025/report.md")))
    with Memorybot(store="my work") as bot:
        bot.add(write(tmp_path / "notes" / "plan.md", "A plan."))


@pytest.fixture
def offered(shell, monkeypatch):
    def offered(*words):
        with monkeypatch.context() as patch:
            patch.setenv("_MEMORYBOT_COMPLETE", "bash_complete")
            patch.setenv("COMP_WORDS", " ".join(["memorybot", *words]))
            patch.setenv("COMP_CWORD", str(len(words)))
            return [line.removeprefix("plain,") for line in shell().stdout.splitlines() if line]

    return offered


def test_stores_and_the_sources_of_the_store_that_is_meant(offered, stores, open_chat, home, monkeypatch):
    assert offered("--store", "") == ["default", "my work"]
    assert offered("read", "20") == ["2024/report.md", "2025/report.md"]
    assert offered("--store", "'MY WORK'", "remove", "") == ["plan.md"]
    assert offered("search", "--store", "'my work'", "--source", "P") == ["plan.md"]
    assert offered("remove", "./no") == ["file,./no"]
    open_chat()("/ccs my work")
    monkeypatch.setenv("MEMORYBOT_HOME", "elsewhere")
    assert offered("--home", f"'{home}'", "read", "") == ["plan.md"]


def test_tab_creates_nothing_and_reports_nothing(offered, home, monkeypatch):
    assert offered("rem") == ["remember", "remove"]
    assert offered("--store", "") == []
    assert offered("read", "") == offered("--store", "../x", "read", "") == ["file,"]
    assert not home.exists()
    write(home / "db" / "default" / "record.sqlite", "damaged")
    assert offered("read", "") == ["file,"]
    monkeypatch.setenv("LOOKUPS", "many")
    assert offered("--store", "") == []


def test_tab_imports_nothing_heavy(stores):
    asked = {"_MEMORYBOT_COMPLETE": "bash_complete", "COMP_WORDS": "memorybot read 2024", "COMP_CWORD": "2"}
    command = [sys.executable, "-X", "importtime", "-m", "memorybot"]
    done = subprocess.run(command, env=os.environ | asked, capture_output=True, text=True, check=True)
    assert done.stdout == "plain,2024/report.md\n"
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert imported & {"click", "memorybot.app", "sqlalchemy", "numpy", "rich"} == {"click"}


@pytest.mark.slow
@pytest.mark.parametrize("name", SHELLS)
def test_a_real_shell_fills_in_what_the_command_then_takes(name, stores, open_terminal, monkeypatch, tmp_path):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed.")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    command, load = SHELLS[name]
    terminal = open_terminal("-c", "import os, sys; os.execvp(sys.argv[1], sys.argv[1:])", *command)
    terminal.wait_for(lambda: terminal.text)
    terminal.press(f"{load}; echo loaded | tr a-z A-Z\r")
    terminal.wait_for("LOADED")
    terminal.press("memorybot rea\t--store=my\tpl\t\r")
    terminal.wait_for("A plan.")
    terminal.press("memorybot read it\t | tr a-z A-Z\r")
    terminal.wait_for(ODD_NAME.upper())
    terminal.press("memorybot add notes/pl\t\r")
    terminal.wait_for("1 source added")
