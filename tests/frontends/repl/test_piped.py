"""The real command over pipes, judged by what the server received."""

import pytest

from tests.support.chat import files_holding, write

QUESTION = "When do I water the orchids and feed the ferret?"
DOCUMENT, RECALLED, WINDOW = "every ninth day", "ferret eats at dawn", "I wear green boots"


@pytest.mark.parametrize(
    ("command", "removed"), [("", None), ("/cc 0", DOCUMENT), ("/mc 0", RECALLED), ("/wm", WINDOW)]
)
@pytest.mark.slow
def test_each_switch_removes_exactly_its_part(run, provider, handbook, command, removed):
    run(stdin=f"My {RECALLED}.\n/new\n{WINDOW}.\n{command}\n{QUESTION}\n")
    *earlier, last = [message["content"] for message in provider.chats[-1]["messages"]]
    sent = {DOCUMENT: DOCUMENT in last, RECALLED: RECALLED in last, WINDOW: WINDOW in "".join(earlier)}
    assert sent == {part: part != removed for part in sent}
    assert last.endswith(QUESTION)


@pytest.mark.slow
def test_settings_store_and_conversation_survive_a_restart(run, provider):
    run(stdin="/cc 2\n/mc 1\n/wm off\n/wm on\n/ccs work\nFirst words.\n")
    shown = run(stdin="/cc\n/mc\n/ccs\nSecond words.\n").stdout
    assert "Passages a turn: 2." in shown
    assert "conversations a turn: 1." in shown
    assert "current store is work" in shown
    assert provider.chats[-1]["messages"][1] == {"role": "user", "content": "First words."}


def test_stores_do_not_mix(run, provider, handbook, tmp_path):
    write(tmp_path / "bakery.txt", "The orchids cake needs three eggs.")
    run(stdin="/ccs bakery\n/docs bakery.txt\n/mc 0\norchids?\n/ccs default\norchids?\n")
    assert ("three eggs" in provider.prompt(0), DOCUMENT in provider.prompt(0)) == (True, False)
    assert ("three eggs" in provider.prompt(1), DOCUMENT in provider.prompt(1)) == (False, True)
    assert len(provider.chats[1]["messages"]) == 2  # nor do their windows


@pytest.mark.slow
def test_reset_leaves_nothing_to_recall(run, provider, handbook, home):
    done = run(stdin=f"My {RECALLED}.\n/new\nThe ferret again.\n/reset\n/recall ferret\n")
    assert "Erased 4 messages in 2 conversations" in done.stdout
    assert [path.partition("/")[0] for path in files_holding(home, "ferret")] == ["chat_logs"]
    run(stdin=QUESTION)
    assert provider.prompt().count("ferret") == 1
    assert DOCUMENT in provider.prompt()


def test_bad_lines_get_one_line_each_and_the_loop_goes_on(run, provider):
    lines = [
        "/cc -1",
        "/cc abc",
        "/hlep",
        "/docs nowhere.md",
        "/ccs ../x",
        "/search",
        "/wm maybe",
        "hello",
        "/q",
        "late",
    ]
    done = run(stdin="\n".join(lines))
    errors = [line for line in done.stderr.splitlines() if line.startswith("Error: ")]
    fixes = ["whole number", "whole number", "Did you mean /help?", "Check the path", "letters", "QUERY", "/wm on"]
    assert [fix in error for fix, error in zip(fixes, errors, strict=True)] == [True] * 7
    assert len(provider.chats) == 1
    assert "\x1b" not in done.stdout + done.stderr
