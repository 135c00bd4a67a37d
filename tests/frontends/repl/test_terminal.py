"""The real command on a pty."""

import json
import re
import shlex
import signal
import sys

import pexpect
import pytest

from tests.support.chat import files_holding, write
from tests.support.provider import KEY, Refusal, Reply

CTRL_C, CTRL_R, ALT_ENTER, UP, TAB = "\x03", "\x12", "\x1b\r", "\x1b[A", "\t"


@pytest.mark.slow
def test_an_answer_is_markdown_with_its_sources(open_terminal, provider, handbook):
    provider.say("Every **ninth** day [1]. Keep [red]this[/red], {that} and List<T>.\n\n- one\n- two\x1b]0;title\x07")
    terminal = open_terminal()
    terminal.enter("When do I water the orchids?", until="[1] handbook.md, Greenhouse > Watering, lines 1-5")
    assert "Every ninth day [1]. Keep [red]this[/red], {that} and List<T>.\n\n • one\n • two" in terminal.text
    assert "\x1b]0;" not in terminal.raw
    assert "every ninth day" in provider.prompt()
    terminal.enter("/cc 0", until="default | gpt-6-luna | documents off | 4 past chats | window on")
    provider.say("Second answer.")
    terminal.enter("And the orchids?", until="Second answer.")
    assert "rain water" not in provider.prompt()
    assert terminal.quit() == 0


def test_an_answer_taller_than_the_screen_is_printed_once(open_terminal, provider):
    provider.say("```\n" + "\n".join(f"line {number}" for number in range(15)) + "\n```\n\nThe end.")
    terminal = open_terminal(lines=30)
    terminal.enter("Go", until="The end.")
    terminal.wait_for_prompt()
    assert re.findall(r"line (\d+)", terminal.text) == [str(number) for number in range(15)]


@pytest.mark.slow
def test_ctrl_c_keeps_the_partial_answer_and_the_session(open_terminal, provider, home):
    provider.say(Reply("The first half", stall=True), "Carrying on.")
    terminal = open_terminal()
    terminal.enter("Tell me a story", until="The first half")
    terminal.press(CTRL_C)
    terminal.wait_for("marked as cut")
    assert terminal.text.count("The first half") == 1
    terminal.enter("Go on", until="Carrying on.")
    assert provider.chats[-1]["messages"][2] == {"role": "assistant", "content": "The first half\n[cut off here]"}
    assert "(cut off)\n\n> The first half" in next((home / "chat_logs").iterdir()).read_text()


@pytest.mark.slow
def test_a_paste_and_alt_enter_make_one_message_and_history_lasts(open_terminal, provider):
    provider.say("Got the paste.", "Got the lines.")
    terminal = open_terminal()
    terminal.enter("\x1b[200~/docs is where it failed\nsecond line\x1b[201~", until="Got the paste.")
    terminal.enter(f"roses{ALT_ENTER}violets", until="Got the lines.")
    assert [chat["messages"][-1]["content"] for chat in provider.chats] == [
        "/docs is where it failed\nsecond line",
        "roses\nviolets",
    ]
    terminal.quit()

    again = open_terminal()
    again.wait_for("window on")
    again.press(UP)
    again.wait_for("> roses\n  violets")
    again.press(f"{CTRL_C}")
    again.wait_for_prompt()
    again.press(f"{CTRL_R}secon")
    again.wait_for("second line")


def test_tab_completes_commands_stores_and_paths(open_terminal, home, tmp_path):
    (home / "db" / "winter-garden").mkdir(parents=True)
    write(tmp_path / "my notes.md", "Hello.")
    terminal = open_terminal()
    for typed, completed in [
        ("/list", "/list-context-stores"),
        ("/ccs wi", "/ccs winter-garden"),
        ("/docs my", '/docs "my notes.md"'),
    ]:
        terminal.wait_for_prompt()
        terminal.press(typed + TAB)
        terminal.wait_for(f"> {completed}")
        terminal.press(CTRL_C)


@pytest.mark.slow
def test_reset_asks_first(open_terminal, provider):
    terminal = open_terminal()
    terminal.enter("My ferret eats at dawn.", until="Noted.")
    terminal.enter("/reset", until="Erase 2 messages in 1 conversation")
    assert "/new" in terminal.text
    terminal.enter("no", until="Nothing was changed.")
    terminal.enter("/reset", until=lambda: terminal.text.count("for good?") == 2)
    terminal.enter("yes", until="Erased 2 messages")
    provider.say("No idea.")
    terminal.enter("When does the ferret eat?", until="No idea.")
    assert "dawn" not in provider.prompt()


def test_setup_never_shows_or_keeps_a_key_outside_env(open_terminal, provider, home, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    terminal = open_terminal()
    terminal.enter("/setup", until="Which provider?")
    terminal.enter("openai", until=lambda: terminal.current_line == "key>")
    terminal.press("wrong-secret\r")
    terminal.wait_for("rejected the API key")
    terminal.wait_for(lambda: terminal.current_line == "key>")
    assert not (home / ".env").exists()
    terminal.press(KEY + "\r")
    terminal.wait_for("Now using gpt-6-luna")
    provider.say("Connected.")
    terminal.enter("Hello", until="Connected.")
    terminal.enter(KEY, until="looks like an API key")
    assert terminal.raw.count("wrong-secret") == 0
    assert files_holding(home, "wrong-secret") == []
    assert files_holding(home, KEY) == [".env"]
    assert (home / ".env").stat().st_mode & 0o777 == 0o600
    assert KEY not in json.dumps(provider.chats)


def test_no_color(open_terminal, provider, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    provider.say("# Title\n\n```python\nprint(1)\n```\n\nDone.")
    terminal = open_terminal()
    terminal.enter("Go", until="Done.")
    terminal.enter("/nonsense", until="Error:")
    codes = {code for codes in re.findall(r"\x1b\[([\d;]+)m", terminal.raw) for code in codes.split(";")}
    assert not [code for code in codes if int(code) >= 30 and int(code) not in (39, 49)]


def test_the_prompt_appears_before_any_model_or_store_library_is_imported(open_terminal, handbook):
    libraries = "numpy openai sqlalchemy hnswlib tantivy onnxruntime tokenizers tiktoken xllamacpp langchain_core"
    watch = (
        "import sys, os\n"
        f"sys.addaudithook(lambda e, a: e == 'import' and a[0] in {libraries.split()} and os.write(1, b'@import@'))\n"
        "from memorybot.__main__ import main; main()"
    )
    terminal = open_terminal("-c", watch)
    terminal.wait_for(lambda: "@import@" in terminal.raw)
    assert ">" in terminal.raw.partition("@import@")[0]


def test_closing_the_terminal_keeps_the_partial_answer(open_terminal, provider, run):
    provider.say(Reply("The first half", stall=True))
    terminal = open_terminal()
    terminal.enter("Tell me a story", until="The first half")
    terminal.process.kill(signal.SIGHUP)
    terminal.process.expect(pexpect.EOF)
    assert "(cut off)\n\n> The first half" in run("logs").stdout


@pytest.mark.slow
def test_ctrl_c_at_the_prompt_stops_the_first_ingest_and_sync_goes_on(open_terminal, provider, handbook):
    provider.embedding_script.append(Refusal(429, headers={"retry-after": "100"}))
    terminal = open_terminal()
    terminal.wait_for("Going on in")
    terminal.press(CTRL_C)
    terminal.wait_for("Stopped.")
    assert provider.embeddings == []
    terminal.enter("/sync", until="Store default:")
    terminal.wait_for(lambda: len(provider.embedded) == 2)


def test_long_cells_and_backslashes_are_shown_whole(open_terminal, provider):
    provider.say(f"| a | b |\n| - | - |\n| {'q' * 150} | c |\n\n" + r"Open C:\Users\_me")
    terminal = open_terminal()
    terminal.enter("Go", until=r"Open C:\Users\_me")
    assert terminal.text.partition("> Go")[2].count("q") == 150


@pytest.mark.slow
def test_a_person_is_asked_also_when_the_output_is_piped(open_terminal, run):
    run("ask", "A ferret.")
    command = f"{shlex.quote(sys.executable)} -m memorybot | cat"
    terminal = open_terminal("-c", f"import os; os.system({command!r})")
    terminal.press("/reset\r")
    terminal.wait_for("(yes, no)")
    terminal.press("no\r")
    terminal.wait_for("Nothing was changed.")


REPORTING_SEARCHES = """
import sys
from memorybot.__main__ import main
from memorybot.retrieval.corpus import Corpus

def spy(corpus, query, *arguments, search=Corpus.search, path=sys.argv.pop()):
    with open(path, "a") as log:
        print(query.message, "sent" if query.is_sent else "typed", file=log)
    return search(corpus, query, *arguments)

Corpus.search = spy
main()
"""


@pytest.mark.slow
def test_a_pause_in_typing_starts_the_search(local_embedder, open_terminal, provider, handbook, tmp_path):
    log = write(tmp_path / "searches", "")
    terminal = open_terminal("-c", REPORTING_SEARCHES, str(log))
    terminal.wait_for_prompt()
    terminal.press("When do I water the orchids?")
    terminal.wait_for(lambda: "orchids? typed" in log.read_text())
    assert not provider.chats
    terminal.press("\r")
    terminal.wait_for("Noted.")
    assert "every ninth day" in provider.prompt()
