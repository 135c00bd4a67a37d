import json
import re

import pytest

from tests.support.chat import files_holding, import_history
from tests.support.provider import Refusal, Reply

MOVES = [("2023-06-01", ["Now my town is Braga.", "You are a baker."]), ("2021-03-01", ["My town is Porto.", "Nice."])]
FILLER = [(f"2022-01-{day:02}", [f"Question {day}-{n}." for n in range(60)]) for day in (1, 2)]


def request_text(request):
    return request["messages"][-1]["content"]


@pytest.fixture(autouse=True)
def model(provider):
    """It reports each town that a request names, and a job that only the assistant spoke of."""

    def reply(body):
        if "old conversations" in body["messages"][0]["content"] and not provider.side_script:
            towns = re.findall(r"town is (\w+)", request_text(body).partition("<conversation>")[2])
            found = [("job", "baker"), *(("home", town) for town in towns)]
            usual = {"message": 1, "replaces": 0, "adds": False, "instruction": False, "topics": ""}
            return Reply(json.dumps({"facts": [usual | {"subject": name, "value": value} for name, value in found]}))
        return None

    provider.gate = reply


def test_it_reads_the_users_messages_in_time_order_and_once(open_chat, provider, vocabulary):
    chat = open_chat()
    import_history(chat.bot, [*MOVES, *FILLER])
    shown = chat("/learn")
    assert "Learnt 2 facts from 62 messages." in shown
    sent = "".join(map(request_text, provider.side_calls))
    assert re.findall(r"message \d+, ([\d-]+)", sent) == [
        "2021-03-01",
        *["2022-01-01"] * 30,
        *["2022-01-02"] * 30,
        "2023-06-01",
    ]
    assert "baker" not in sent
    texts = [json.dumps(one["response_format"]) for one in provider.side_calls]
    texts += [message["content"] for one in provider.side_calls for message in one["messages"]]
    announced = int(re.search(r"about ([\d,]+) tokens to \S+ in 2 requests", shown)[1].replace(",", ""))
    assert announced == pytest.approx(sum(map(vocabulary.count, texts)), rel=0.15)
    assert [line.split()[-3:] for line in chat("/facts history").splitlines()[1:]] == [
        ["Braga", "2023-06-01", "learnt"],
        ["Porto", "2021-03-01", "earlier"],
    ]
    import_history(chat.bot, MOVES)
    assert "nothing to learn" in chat("/facts delete 2", "/learn")
    assert len(provider.side_calls) == 2


def test_an_old_import_does_not_override_a_newer_fact_and_forget_erases_what_was_learnt(open_chat, home):
    chat = open_chat()
    chat("/remember I live in Lisbon")
    import_history(chat.bot, MOVES)
    chat("/learn")
    assert [town for town in ("Porto", "Braga", "Lisbon") if town in chat("/facts")] == ["Lisbon"]
    chat("/forget Now my town")
    assert files_holding(home / "memory", "Braga") == []
    assert "Porto" in chat("/facts history")


def test_a_fact_that_was_said_again_today_outlasts_an_import_from_in_between(open_chat):
    chat = open_chat()
    import_history(chat.bot, MOVES[1:])
    chat("/learn", "/remember I live in Porto")
    import_history(chat.bot, MOVES[:1], conversation="later")
    chat("/learn")
    assert [town for town in ("Porto", "Braga") if town in chat("/facts")] == ["Porto"]


def test_a_refused_request_does_not_hold_up_the_rest(open_chat, provider):
    chat = open_chat()
    import_history(chat.bot, [*MOVES, *FILLER])
    provider.side_script.extend([Refusal(400)] * 3)  # in each response format
    assert "Still unread: 40 messages" in chat("/learn")
    assert "Braga" in chat("/facts")


def test_the_command_fails_if_no_reply_is_usable(run, bot, provider):
    import_history(bot, MOVES)
    provider.side_script.append(Reply("Noted."))
    assert "not in the form asked for" in run("learn", "--yes", status=1).stderr


def test_it_goes_on_after_a_failure_or_a_stop(open_chat, provider):
    chat = open_chat()
    import_history(chat.bot, [*MOVES, *FILLER])
    provider.side_script.extend([Reply("Noted."), *[Refusal(400)] * 3])
    assert "stay unread" in chat("/learn")
    events = chat.session.handle("/learn")
    next(event for event in events if getattr(event, "done", 0) == 40)
    events.close()
    assert "Porto" in chat("/facts")
    assert "from 22 messages" in chat("/learn")
    assert "Question 1-" not in request_text(provider.side_calls[-1])


def test_a_private_stores_messages_and_facts_stay_in_it(open_chat, provider):
    chat = open_chat()
    chat("/ccs diary", "/private on", "/ccs default")
    import_history(chat.bot, MOVES[1:], store="diary")
    import_history(chat.bot, MOVES[:1])
    chat("/learn")
    assert ["Porto" in request_text(request) for request in provider.side_calls] == [True, False]
    assert "Porto" not in chat("/facts history")


def test_a_long_message_is_cut_to_the_budget(open_chat, provider, monkeypatch, vocabulary):
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "1200")
    chat = open_chat()
    import_history(chat.bot, [("2021-03-01", ["Some pasted text. " * 900 + "My town is Porto."])])
    assert "Porto" in chat("/learn", "/facts")
    assert sum(vocabulary.count(message["content"]) for message in provider.side_calls[0]["messages"]) < 1_200


@pytest.mark.slow
def test_the_command_sends_nothing_without_a_yes(run, bot, provider):
    import_history(bot, MOVES[1:], conversation="other")
    with open("history.jsonl", "a") as file:
        file.write('\n{"conversation": "c", "role": "user", "content": "Hello.", "time": "2020-01-01"}')
    assert "/learn" in run("import", "history.jsonl").stderr
    assert "Add --yes" in run("learn", status=1).stderr
    assert "Nothing was sent" in run("learn", stdin="no\n").stdout
    assert provider.side_calls == []
    done = run("learn", "--yes")
    assert "tokens" in done.stderr
    assert "Learnt 1 fact from 2 messages" in done.stdout
