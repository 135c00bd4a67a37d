import os

import pytest

from memorybot.commands.arguments import split_arguments
from memorybot.commands.help import GROUPS
from memorybot.commands.registry import all_commands, find
from tests.conftest import ROOT

NOT_ON_WINDOWS = pytest.mark.skipif(os.name == "nt", reason="a backslash is no escape there")


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("a.md  'b c.md' \"d e.md\"", ["a.md", "b c.md", "d e.md"]),
        (r'C:\Users\me\new.txt "D:\My Files\"', [r"C:\Users\me\new.txt", "D:\\My Files\\"]),
        ("John's.md Ann's.md", ["John's.md", "Ann's.md"]),
        pytest.param(r"dropped\ file.md #1.md", ["dropped file.md", "#1.md"], marks=NOT_ON_WINDOWS),
        ('"unclosed', ['"unclosed']),
    ],
)
def test_arguments(text, arguments):
    assert split_arguments(text) == arguments


@pytest.mark.parametrize(
    "names",
    [
        "/add-docs /docs",
        "/context-config /cc",
        "/memory-config /mc",
        "/toggle-window-memory /wm",
        "/change-context-store /ccs",
        "/list-context-stores /lcs",
        "/help /h /?",
        "/quit /q",
    ],
)
def test_the_node_memorybots_names_work(names):
    assert {find(name).names for name in names.split()} == {tuple(names.split())}


def test_the_manual_lists_the_commands_as_the_registry_has_them():
    rows = [
        "| `{}` | {} |".format(" ".join([*command.names, command.takes]).strip().replace("|", r"\|"), command.summary)
        for command in all_commands()
    ]
    table = "\n".join(["| Command | Does |", "| --- | --- |", *rows]) + "\n\n"
    assert table in (ROOT / "docs" / "manual" / "commands.md").read_text("utf-8"), f"Put this in commands.md:\n{table}"


def test_every_command_is_in_one_group_of_the_help():
    assert sorted(" ".join(GROUPS.values()).split()) == sorted(command.names[0] for command in all_commands())


def test_help_has_one_line_of_80_columns_for_each_command(open_chat):
    chat = open_chat()
    lines = chat("/help").splitlines()
    assert [line for line in lines if line in GROUPS] == list(GROUPS)
    assert lines[0] == "Everyday"
    assert (sum(line.startswith("  /") for line in lines), max(map(len, lines)) <= 80) == (len(all_commands()), True)
    assert "/add-url /url URL [SELECTOR]" in chat("/help url")


def test_in_a_terminal_help_names_every_command_on_one_screen(open_chat):
    chat = open_chat()
    whole = chat("/help")
    chat.session.trust_terminal()
    shown = chat("/help")
    assert {name for command in all_commands() for name in command.names} <= set(shown.split())
    assert len(shown.splitlines()) <= 18  # the prompt, the room for its menu and the bar take six of 24
    assert max(map(len, shown.splitlines())) <= 80
    assert chat("/help ALL") == whole


def test_a_caller_sees_only_their_commands_and_no_empty_group(open_chat):
    chat = open_chat(user="ann")
    shown = chat("/help all").split()
    assert {"/remember", "/new", "Memory"} <= set(shown)
    assert not {"/copy", "/edit", "/setup", "Stores"} & set(shown)
