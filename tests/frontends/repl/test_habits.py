"""/copy, /edit, the words that leave, and the status bar."""

import base64
import shlex
import sys

import pexpect
import pyperclip
import pytest
from prompt_toolkit.utils import get_cwidth

from memorybot.errors import UsageError
from memorybot.frontends.repl.editor import write_message
from memorybot.frontends.repl.status import status_line
from memorybot.types import Preferences
from tests.support.chat import write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the editors here are shell scripts")


@pytest.fixture
def clipboard(monkeypatch):
    copied = []
    monkeypatch.setattr(pyperclip, "copy", copied.append)
    return copied


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """Sets an editor with a space in its path and an argument. The script gets the file as $2."""

    def set_script(script):
        path = write(tmp_path / "my editor.sh", script)
        monkeypatch.setenv("VISUAL", f"/bin/sh {shlex.quote(str(path))} --wait")
        monkeypatch.setenv("EDITOR", "false")

    return set_script


def test_copy_gives_the_last_answer_also_after_a_restart(open_chat, provider, handbook, clipboard):
    chat = open_chat()
    assert "no answer to copy" in chat("/copy")
    provider.say("First.", "Every **ninth** day [1].\x1b\n\n`a[1]` é")
    chat("Hello", "When do I water the orchids?")
    chat.close()
    again = open_chat()
    assert "(30 characters) to the system's clipboard." in again("/copy")
    assert "no answer to copy" in again("/new", "/copy")
    assert clipboard == ["Every **ninth** day.\n\n`a[1]` é"]


def test_copy_takes_out_marks_and_leaves_code(open_chat, provider, handbook, clipboard):
    provider.say("Water the orchids[1]. Read arr[1].\n\n~~~\nx = [1]\n~~~")
    open_chat()("When do I water the orchids?", "/copy")
    assert clipboard == ["Water the orchids. Read arr[1].\n\n~~~\nx = [1]\n~~~"]


def test_copy_says_when_there_is_no_clipboard(open_chat, monkeypatch):
    monkeypatch.setattr(pyperclip, "copy", pyperclip.init_no_clipboard()[0])
    assert "nothing was copied" in open_chat()("Hello", "/copy")


def test_copy_hands_the_answer_to_tmux(open_chat, clipboard, tmp_path, monkeypatch):
    write(tmp_path / "bin" / "tmux", '#!/bin/sh\n{ echo "$@"; /bin/cat; } > given').chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("TMUX", "set")
    assert "tmux's buffer" in open_chat()("Hello", "/copy")
    assert (tmp_path / "given").read_text() == "load-buffer -w -\nNoted."


def test_callers_and_pipes_are_refused(open_chat, clipboard):
    assert open_chat(user="ann")("Hello", "/copy", "/edit").count("only for the owner") == 2
    assert clipboard == []
    assert "only in a terminal" in open_chat()("/edit")


def test_edit_copy_and_exit_in_a_terminal(open_terminal, provider, editor, tmp_path, monkeypatch):
    editor('if [ -e used ]; then echo exit > "$2"; else echo "/etc/hosts is empty" > "$2"; : > used; fi')
    monkeypatch.setenv("PATH", str(tmp_path))  # without the developer's clipboard
    provider.say("Fill it.", "Où ça?")
    terminal = open_terminal()
    terminal.enter("/edit", until="Fill it.")
    terminal.enter("/edit", until="Où ça?")
    terminal.enter("/copy", until="if your terminal allows that")
    assert f"\x1b]52;c;{base64.b64encode('Où ça?'.encode()).decode()}\a" in terminal.raw
    terminal.enter("/setup openai", until=lambda: terminal.current_line == "key>")
    terminal.press("Exit \r")
    terminal.process.expect(pexpect.EOF)
    assert [chat["messages"][-1]["content"] for chat in provider.chats] == ["/etc/hosts is empty", "exit"]


def test_on_a_pipe_exit_is_a_message(run, provider):
    run(stdin="exit\nquit\n")
    assert [chat["messages"][-1]["content"] for chat in provider.chats] == ["exit", "quit"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (r'printf "\357\273\277  caf\303\251\r\nb\r\n" > "$2"', "  café\nb"),
        ('printf " \\n\\n" > "$2"', ""),
        ("", ""),
        ('rm "$2"', ""),
    ],
)
def test_what_an_editor_saves(editor, monkeypatch, tmp_path, script, message):
    editor(f'ls -ld "$2" "${{2%/*}}" > modes; echo "${{2%/*}}" > folder; : > "$2~"; {script}')
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert write_message() == message
    assert {line[:10] for line in (tmp_path / "modes").read_text().splitlines()} == {"drwx------", "-rw-------"}
    assert not (tmp_path / (tmp_path / "folder").read_text().strip()).exists()


@pytest.mark.parametrize("command", ["""sh -c 'echo text > "$0"; exit 1'""", "no-such-editor", 'vi "unclosed'])
def test_a_failed_editor_sends_nothing(monkeypatch, command):
    monkeypatch.setenv("EDITOR", command)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with pytest.raises(UsageError, match="nothing was sent"):
        write_message()


@pytest.mark.parametrize(
    ("columns", "preferences", "line"),
    [
        (80, Preferences(), "default | SmolLM2-360M-Instruct | 6 passages | 4 past chats | window on"),
        (60, Preferences(1, 1), "default | SmolLM2-360M-Instruct | 1 passage | 1 past chat"),
        (40, Preferences(), "default | 6 passages | 4 past chats"),
        (40, Preferences(6, 0, window=False), "default | recall off | window off"),
    ],
)
def test_the_status_bar_is_in_words_and_fits(columns, preferences, line):
    assert status_line("default", "SmolLM2-360M-Instruct", preferences, columns) == f" {line}"
    assert get_cwidth(status_line("庭" * 30, "m" * 90, preferences, columns)) <= columns
