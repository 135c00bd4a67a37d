"""Streams as servers other than OpenAI send them."""

import json
import threading
import time
from itertools import chain, repeat
from pathlib import Path

import pytest

from memorybot import Memorybot
from memorybot.errors import ProviderError
from memorybot.events import Failure, Text
from memorybot.models import completions
from tests.support.chat import write
from tests.support.provider import Raw, Refusal, Reply
from tests.support.streams import deltas, fragment


def chunk(**delta):
    return {"choices": [{"delta": delta}]}


def last_answer(chat):
    answer = chat.session.transcript(1)[0]
    return answer.text, answer.status


def test_content_may_be_a_list_of_blocks(open_chat, provider):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    blocks = [[thinking], [thinking, {"type": "text", "text": "In "}], "Porto."]
    provider.say(deltas(*({"content": one} for one in blocks), reason="stop"))
    provider.side_script.append(Reply([thinking, {"type": "text", "text": '{"thought": "A town."}'}]))
    chat = open_chat()
    assert "Hmm" not in chat("/think", "Where?")
    assert last_answer(chat) == ("In Porto.", "whole")
    assert "A town." in provider.prompt()


@pytest.mark.parametrize(
    ("reason", "says"),
    [
        *((reason, "") for reason in ("STOP", "eos", "end_turn", "stop_sequence")),
        *((reason, "cut at MAX_ANSWER_TOKENS") for reason in ("MAX_TOKENS", "model_length")),
        *((reason, "content filter") for reason in ("SAFETY", "content_filter: RECITATION", "sensitive")),
        ("network_error", "broke off"),
        ("moon_phase", 'with the reason "moon_phase"'),
    ],
)
def test_only_a_known_reason_makes_an_answer_whole(open_chat, provider, reason, says):
    provider.say(Reply("Take two", reason))
    chat = open_chat()
    shown = chat("Hello")
    assert says in shown
    assert last_answer(chat) == ("Take two", "cut" if says else "whole")


@pytest.mark.parametrize(
    ("end", "status"),
    [
        (["[DONE]"], "whole"),
        ([{"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}], "whole"),
        ([{"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4_000}}, "[DONE]"], "cut"),
        ([chunk(content="") | {"usage": {"prompt_tokens": 9, "completion_tokens": 2}}], "cut"),
        ([{"object": "error", "message": "Lost"}, "[DONE]"], "cut"),
        ([], "cut"),
    ],
)
def test_without_a_reason_the_end_of_the_stream_says_if_it_is_whole(open_chat, provider, end, status):
    provider.say(Raw([chunk(content="Take\u2028two"), *end], content_type="text/plain; charset=latin-1"))
    chat = open_chat()
    chat("Hello")
    assert last_answer(chat) == ("Take\u2028two", status)


def test_a_gateway_without_reasons_can_call_tools(bot, provider, handbook):
    provider.say(Raw([chunk(**fragment("search", '{"query": "boiler"}', id="a", index=0)), "[DONE]"]), "Done.")
    assert bot.ask("Hello").text == "Done."


ERROR = {"code": 400, "message": "Moon is down", "status": "INVALID_ARGUMENT"}


@pytest.mark.parametrize(
    "reply",
    [
        *(Refusal(status, body=[{"error": ERROR}], headers={"retry-after": "0"}) for status in (400, 404, 429, 503)),
        Refusal(400, body=[ERROR]),
        Refusal(400, body={"error": "Moon is down"}),
        Refusal(400, body={"detail": "Moon is down"}),
        Refusal(422, body={"detail": [{"loc": ["body"], "msg": "Moon is down"}]}),
        Refusal(200, body=[{"error": ERROR}]),
        Raw([[{"error": ERROR}]]),
        Raw([{"error": "Moon is down"}]),
    ],
)
def test_an_error_keeps_its_message_in_any_shape(bot, provider, reply):
    provider.gate = lambda body: reply
    with pytest.raises(ProviderError, match=r": Moon is down\."):
        bot.ask("Hello")


@pytest.mark.parametrize("keep_alive", [b": PROCESSING\n\n", chunk(content=""), {"type": "ping"}])
def test_keep_alives_are_silence(provider, monkeypatch, keep_alive):
    monkeypatch.setenv("MAX_SILENCE_SECONDS", "1")
    provider.say(Raw([chunk(content="Half"), *[keep_alive] * 40], pause=0.1))
    with Memorybot() as bot, pytest.raises(ProviderError, match=r"did not answer in time.*MAX_SILENCE_SECONDS"):
        bot.ask("Hello")


@pytest.mark.parametrize("stop", [None, threading.Event()])
def test_keep_alives_and_the_silence_after_them_add_up(open_chat, provider, monkeypatch, stop):
    def late_answer():
        yield from [b": PROCESSING\n\n"] * 6
        time.sleep(0.7)  # each part of the wait is within the limit
        yield from [chunk(content="Late"), "[DONE]"]

    monkeypatch.setenv("MAX_SILENCE_SECONDS", "1")
    provider.say(Raw(late_answer(), pause=0.12))
    events = list(open_chat().session.handle("Hello", stop=stop))
    assert ["did not answer in time" in str(one.error) for one in events if isinstance(one, Failure)] == [True]
    assert not any(isinstance(one, Text) for one in events)


def test_reasoning_is_no_silence_but_blank_lines_before_a_side_calls_reply_are(open_chat, provider, monkeypatch):
    monkeypatch.setenv("MAX_SILENCE_SECONDS", "1")
    provider.side_script.append(Raw([b"\n"] * 40, pause=0.1, content_type="application/json"))
    provider.say(Raw([*[chunk(reasoning="Hm")] * 12, chunk(content="Whole"), "[DONE]"], pause=0.1))
    chat = open_chat()
    assert "did not answer in time" in chat("/think", "Hello")
    assert last_answer(chat) == ("Whole", "whole")


def test_an_answer_that_ignores_its_cap_is_cut(open_chat, provider, monkeypatch):
    monkeypatch.setenv("MAX_ANSWER_TOKENS", "100")
    provider.say(Raw(repeat(chunk(content="and on " * 50), 1_000)))
    chat = open_chat()
    assert "cut at MAX_ANSWER_TOKENS (100)" in chat("Hello")
    text, status = last_answer(chat)
    assert (len(text), status) == (1_200, "cut")


@pytest.mark.parametrize("field", ["reasoning_content", "content"])
def test_endless_reasoning_is_cut(bot, provider, field):
    provider.say(Raw(chain([chunk(**{field: "<think>\n"})], repeat(chunk(**{field: "hm " * 9_000}), 1_000))))
    with pytest.raises(ProviderError, match="reasoning used up MAX_ANSWER_TOKENS"):
        bot.ask("Hello")


def test_the_labels_around_reasoning_do_not_count_towards_its_limit(bot, provider, monkeypatch):
    monkeypatch.setattr(completions, "longest_reply", lambda max_tokens: 1_000)
    details = [{"type": "reasoning.text", "text": " hm", "format": "unknown", "index": 0}]
    provider.say(Raw([*[chunk(reasoning=" hm", reasoning_details=details)] * 50, chunk(content="Whole"), "[DONE]"]))
    assert bot.ask("Hello").text == "Whole"


def test_a_stream_that_is_labelled_as_html_is_read_and_a_web_page_is_named(bot, provider):
    provider.say(Raw([chunk(content="Whole"), "[DONE]"], content_type="text/html; charset=utf-8"))
    assert bot.ask("Hello").text == "Whole"
    provider.say(Raw([b"<html>\n\n<p>Sign in</p>\n\n</html>"], content_type="text/html"))
    with pytest.raises(ProviderError, match="not in the OpenAI format"):
        bot.ask("Hello")


@pytest.mark.parametrize("roles", ["uuaau", "auaa", "aa", "uu"])
@pytest.mark.parametrize("length", [1, 9_000])
def test_roles_alternate_whatever_was_imported(open_chat, provider, roles, length):
    said = [
        {"conversation": "c", "role": {"u": "user", "a": "assistant"}[role], "content": f"Line {n}." + " on" * length}
        for n, role in enumerate(roles)
    ]
    write(Path("old.jsonl"), "\n".join(json.dumps(one | {"time": "2024-01-01T10:00:00"}) for one in said))
    open_chat()("/import old.jsonl", "/resume 1", "/mc 0", "Go on.")
    sent = [message["role"] for message in provider.chats[0]["messages"]]
    assert sent == ["system", *["user", "assistant"] * (len(sent) // 2 - 1), "user"]
    assert f"Line {len(roles) - 1}." in provider.prompt()
