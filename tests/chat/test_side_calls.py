"""Upkeep and the other side calls, with reasoning models and with servers that enforce no schema."""

import json
from contextlib import suppress

import pytest

from memorybot.errors import ProviderError
from tests.support.provider import Refusal, Reply

FACT = {"message": 1, "subject": "home", "value": "Porto", "instruction": False, "topics": ""}
LEARNT = json.dumps({"summary": "It is about </think> tags.", "facts": [FACT], "notes": []})
DRAFT = '{"summary": "Draft", "facts": [], "notes": []}'
INVALID = Refusal(400, {"code": "json_validate_failed", "failed_generation": '{"facts": ['})


def on_side_calls(provider, reply):
    provider.gate = lambda body: None if body.get("stream") else reply(body)


def cap(body):
    return body.get("max_tokens") or body["max_completion_tokens"]


@pytest.mark.parametrize(
    "text",
    [
        LEARNT,
        f"<think>\nPerhaps {DRAFT}?\n</think>\n\n{LEARNT}",
        f"{DRAFT} is wrong.</think>```json\n{LEARNT}\n```",
        f"Here it is:\n```JSON\n{LEARNT}\n```\nAnything else?",
    ],
    ids=range(4),
)
def test_the_json_is_found_after_reasoning_and_within_prose(open_chat, provider, text):
    provider.side_script.append(Reply(text))
    assert "Learnt: home: Porto" in open_chat()("I live in Porto.", "/new", "/cc")


@pytest.mark.parametrize("cut", [Reply("", "length"), Reply(f"<think>So {DRAFT}", "length"), INVALID])
@pytest.mark.parametrize("name", ["openai", "ollama"])
def test_a_reasoning_model_gets_more_room_and_keeps_it(open_chat, provider, monkeypatch, cut, name):
    provider.key = ""
    monkeypatch.setenv("PROVIDER", name)
    monkeypatch.setenv("OLLAMA_BASE_URL", provider.url)
    on_side_calls(provider, lambda body: cut if cap(body) < 3_000 else Reply(LEARNT))
    assert "Learnt: home: Porto" in open_chat()("I live in Porto.", "/new", "Nice town.", "/new")
    assert [cap(body) > 3_000 for body in provider.side_calls] == [False, True, True]


def test_a_cap_that_the_user_set_holds(open_chat, provider, monkeypatch):
    monkeypatch.setenv("MAX_ANSWER_TOKENS", "1500")
    on_side_calls(provider, lambda body: Reply("", "length"))
    assert "Raise MAX_ANSWER_TOKENS" in open_chat()("I live in Porto.", "/new", "/cc")
    assert list(map(cap, provider.side_calls)) == [900, 1_500]


@pytest.mark.parametrize(
    ("refused", "refusal", "forms"),
    [
        (["json_schema"], Refusal(400, {"message": "Unavailable"}), ["json_schema", "json_object", "json_object"]),
        (["json_schema", "json_object"], Refusal(422), ["json_schema", "json_object", None, None]),
        (["json_schema"], Refusal(500, {"message": "Bad response_format"}), ["json_schema", *["json_object"] * 2]),
        (["json_schema", "json_object"], INVALID, ["json_schema", None] * 2),
    ],
)
def test_a_server_that_refuses_the_schema_is_asked_another_way(open_chat, provider, refused, refusal, forms):
    def form(body):
        return body.get("response_format", {}).get("type")

    on_side_calls(provider, lambda body: refusal if form(body) in refused else Reply(LEARNT))
    assert "Learnt: home: Porto" in open_chat()("I live in Porto.", "/new", "Nice town.", "/new")
    assert list(map(form, provider.side_calls)) == forms
    system, _ = provider.side_calls[-1]["messages"]
    assert '"additionalProperties"' in system["content"]


@pytest.mark.parametrize("failure", [Reply("Noted."), Reply("", "length"), INVALID, Refusal(400), Refusal(413)])
@pytest.mark.slow
def test_upkeep_that_keeps_failing_says_so_once_and_loses_nothing(open_chat, provider, failure):
    on_side_calls(provider, lambda body: failure)
    chat = open_chat()
    shown = chat("I live in Porto.", "/remember Sei knapp", *(f"Question {n}." for n in range(10)), "/new", "/cc")
    assert shown.count("brought up to date later") == 1
    assert len(provider.side_calls) <= 3 * 3  # as often as upkeep that works, in three ways at most
    chat.close()
    on_side_calls(provider, lambda body: Reply(LEARNT) if "<conversation>" in body["messages"][1]["content"] else None)
    provider.judge({"subject": "tone", "instruction": True})
    chat = open_chat()
    shown = chat("/cc", "/new", "/facts")
    assert "Porto" in shown
    assert "is now an instruction" in shown
    assert not chat.bot.is_upkeep_due()


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_message_that_is_always_refused_holds_up_no_other(open_chat, provider, status):
    read = []

    def reply(body):
        text = body["messages"][1]["content"]
        return Refusal(status) if "Zarquon" in text else read.append(text)

    on_side_calls(provider, reply)
    chat = open_chat()
    chat("Line 1.", "Zarquon.", "Line 2.", "Line 3.", "/new", "Line 4.", "/new")
    assert status != 400 or "Line 4." in read[0]  # the others pause upkeep, as an outage does
    for _ in range(7):
        with suppress(ProviderError):
            chat.bot.upkeep()
    assert ["".join(read).count(f"Line {n}.") for n in range(1, 5)] == [1] * 4
    assert chat.bot.is_upkeep_due()


def test_ask_says_once_that_upkeep_keeps_failing(open_chat, provider):
    on_side_calls(provider, lambda body: Reply("Noted."))
    chat = open_chat()
    chat("I live in Porto.", "/new")
    assert chat.bot.take_upkeep_warning() == ""  # the chat has said so
    provider.gate = lambda body: None
    chat.bot.upkeep()
    on_side_calls(provider, lambda body: Refusal(500))
    chat.bot.ask("One")
    chat.bot.ask("Two")
    warnings = []
    for _ in range(4):
        with pytest.raises(ProviderError):
            chat.bot.upkeep()
        warnings.append(chat.bot.take_upkeep_warning())
    assert ["Nothing is lost" in warning for warning in warnings] == [False, True, False, False]
