"""An erasure reaches what another session holds: an answer under way, an unanswered message, a tool's question."""

import pytest

from memorybot.events import Notice, Text
from tests.support.chat import files_holding
from tests.support.provider import Refusal, Reply


def begin(chat, line):
    """Take a turn up to its first word, and return the rest of its events."""
    events = chat.session.handle(line)
    next(event for event in events if isinstance(event, Text))
    return events


def notices(events):
    return " ".join(event.text for event in events if isinstance(event, Notice))


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Where does Zarquon Blix live?", "Far from the pharmacy."),
        ("Whom do I owe?", "**Zarquon** Blix, near the pharmacy."),
        ("Whom do I owe?", "At the pharmacy you owe ZARQUÓN\n*Blix* money."),
    ],
)
def test_an_answer_under_way_does_not_bring_the_words_back(open_chat, provider, home, question, answer):
    here, there = open_chat(), open_chat()
    there("I owe Zarquon Blix ninety euros.")
    provider.say(answer)
    rest = begin(here, question)
    assert "Erased" in there("/forget zarquon blix")
    assert files_holding(home, "blix") == []
    assert "is not kept" in notices(rest)
    assert "no answer to give again" in here("/retry")
    assert files_holding(home, "blix") + files_holding(home, "pharmacy") == []
    assert list((home / "memory" / "drafts").iterdir()) == []


def test_words_that_are_only_in_an_answer_under_way_are_found(open_chat, home):
    here, there = open_chat(), open_chat()
    rest = begin(here, "I owe Zarquon ninety euros.")
    assert "Erased 1 message still without a whole answer" in there("/forget zarquon")
    assert files_holding(home, "ninety") == []
    list(rest)
    assert files_holding(home, "ninety") == []


@pytest.mark.parametrize(("user", "line"), [(None, "/forget zarquon"), ("ann", "/forget ferret"), ("ann", "/reset")])
def test_an_answer_that_the_erasure_does_not_touch_is_kept(open_chat, provider, user, line):
    here, there = open_chat(), open_chat(user=user)
    there("Zarquon has a ferret.")
    provider.say("Ferrets eat meat, say the Zarquons.")
    rest = begin(here, "What does a ferret eat?")
    assert "Erased" in there(line)
    list(rest)
    assert here.session.transcript(1)[0].text == "Ferrets eat meat, say the Zarquons."


def test_a_retry_under_way_does_not_log_its_erased_question_again(open_chat, provider, home):
    here, there = open_chat(), open_chat()
    provider.say("Ask Zarquon.", "Ask around.")
    here("Where is the apothecary?")
    rest = begin(here, "/retry")
    there("/forget zarquon")
    list(rest)
    assert files_holding(home, "apothecary") == []


@pytest.mark.parametrize("line", ["/reset", "/delete-store work --conversations"])
def test_an_answer_under_way_goes_with_its_conversation(open_chat, home, line):
    here, there = open_chat(store="work"), open_chat(store="default")
    rest = begin(here, "I owe Zarquon ninety euros.")
    there(line)
    assert "is not kept" in notices(rest)
    assert files_holding(home / "memory", "zarquon") == []
    assert files_holding(home / "chat_logs", "zarquon")


def test_a_draft_that_a_kill_leaves_after_the_erasure_is_not_recorded(open_chat, provider, home):
    here, there = open_chat(), open_chat()
    there("I owe Zarquon ninety euros.")
    provider.say("You owe Zarquon money.")
    rest = begin(here, "Whom do I owe?")
    there("/forget zarquon")
    next(event for event in rest if isinstance(event, Text) and "Zarquon" in event.text)
    left = {path: path.read_bytes() for path in (home / "memory" / "drafts").iterdir()}
    rest.close()
    for path, content in left.items():
        path.write_bytes(content)
    open_chat()("/facts")
    assert files_holding(home, "zarquon") == []
    assert list((home / "memory" / "drafts").iterdir()) == []


@pytest.mark.parametrize("user", [None, "ann"])
@pytest.mark.parametrize("line", ["/forget zarquon", "/reset"])
def test_retry_does_not_send_an_unanswered_message_that_was_erased(open_chat, provider, home, user, line):
    here, there = open_chat(user=user), open_chat(user=user)
    there("Zarquon is tall.")
    provider.say(Refusal(400, {"message": "No"}))
    here("I owe Zarquon ninety euros.")
    there(line)
    provider.chats.clear()
    assert "after an erasure" in here("/retry")
    assert (provider.chats, files_holding(home, "ninety")) == ([], [])


def test_an_unanswered_message_without_the_words_can_be_retried(open_chat, provider, home):
    here, there = open_chat(), open_chat()
    there("Zarquon is tall.")
    provider.say(Refusal(400, {"message": "No"}))
    here("What does a ferret eat?")
    there("/forget zarquon")
    assert "Noted." in here("/retry")
    assert here.session.transcript(2)[0].text == "What does a ferret eat?"
    assert list((home / "memory" / "drafts").iterdir()) == []


def test_an_unanswered_message_is_in_no_file_once_the_program_ends(open_chat, provider, home):
    chat = open_chat()
    provider.say(Refusal(400, {"message": "No"}))
    chat("I owe Zarquon ninety euros.")
    chat.bot.close()
    assert files_holding(home, "zarquon") == []


@pytest.mark.slow
def test_in_a_real_terminal(open_terminal, provider, run, home):
    provider.say("Noted.", Reply(f"You owe {'it ' * 60}to Renée.", pause=0.25))
    terminal = open_terminal()
    terminal.enter("I owe Renée ninety euros.", until="Noted.")
    terminal.enter("Whom do I owe?", until="You owe")
    assert "Erased 1 exchange" in run("forget", "--yes", "renee").stdout
    assert "Renée." not in terminal.text.partition("You owe")[2]
    terminal.wait_for("is not kept")
    terminal.wait_for_prompt()
    assert terminal.quit() == 0
    assert files_holding(home, "Renée") + files_holding(home, "ninety") == []
