"""Tool calls on Chat Completions, as different servers send them and want them back."""

import json
import re

import pytest

from memorybot import Memorybot
from memorybot.config import OPENAI_URL, Limits
from memorybot.errors import ProviderError
from memorybot.models.completions_format import request_body
from memorybot.models.endpoints import Endpoint
from memorybot.models.rate_limit import RateLimiter
from memorybot.models.tool_calls import LONGEST_ARGUMENTS, MOST_CALLS
from memorybot.types import ChatMessage, ToolCall
from tests.support.provider import Raw, Refusal, Reply, call
from tests.support.streams import deltas, fragment

pytestmark = pytest.mark.usefixtures("handbook")

A, B = '{"query": "leave"}', '{"query": "pay"}'
SIGNATURE = {"google": {"thought_signature": "c2lnbmVk"}}


def sent_back(provider):
    """The assistant's last message of calls in the last request."""
    return [message for message in provider.chats[-1]["messages"] if "tool_calls" in message][-1]


def functions(provider):
    return [(one["function"]["name"], one["function"]["arguments"]) for one in sent_back(provider)["tool_calls"]]


def ids(provider):
    """The ids of all calls in the last request, which their results must match."""
    messages = provider.chats[-1]["messages"]
    called = [one["id"] for message in messages for one in message.get("tool_calls", ())]
    assert called == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    return called


TWO_CALLS = {
    "interleaved": [
        fragment("search", "", index=0, id="a"),
        fragment("search", B[:4], index=1, id="b"),
        fragment(None, A, index=0),
        fragment(None, B[4:], index=1),
    ],
    "no index": [fragment("search", A, id="a"), fragment("search", B, id="b")],
    "no index or id": [fragment("search", A, id=""), fragment("search", B)],
    "no index, in pieces": [fragment("search", A[:4], id="a"), fragment(None, A[4:]), fragment("search", B, id="b")],
    "one index": [fragment("search", A, index=0, id="a"), fragment("search", B, index=0, id="b")],
    "one id": [fragment("search", A, index=0, id="a"), fragment("search", B, index=1, id="a")],
    "one index and id": [fragment("search", A, index=0, id="a"), fragment("search", B, index=0, id="a")],
    "name repeated": [
        *(fragment("search", piece, index=0, id="a") for piece in (A[:4], A[4:], "")),
        fragment("search", B, index=1, id="b"),
    ],
    "objects": [fragment("search", json.loads(A), index=0, id="a"), fragment("search", json.loads(B), index=1, id="b")],
}


@pytest.mark.parametrize("style", TWO_CALLS)
def test_parallel_calls_are_joined(bot, provider, style):
    provider.say(deltas(*TWO_CALLS[style], reason="stop"), "Done.")
    assert bot.ask("Hello").text == "Done."
    assert functions(provider) == [("search", A), ("search", B)]
    assert len(set(ids(provider))) == 2
    assert all(re.fullmatch("a|b|[A-Za-z0-9]{9}", one) for one in ids(provider))
    assert sent_back(provider)["content"] is None
    assert set(sent_back(provider)) == {"role", "content", "tool_calls"}


def test_an_id_of_an_earlier_round_is_replaced(bot, provider):
    provider.say(*(deltas(fragment("search", text, index=0, id="call_0")) for text in (A, B)))
    bot.ask("Hello")
    assert len(set(ids(provider))) == 2


@pytest.mark.parametrize(
    ("name", "arguments", "back", "result"),
    [
        ("list_sources", "", "list_sources", "handbook.md"),
        ("search", '{"query": "lea', "search", "not valid JSON"),
        ("search", "[1]", "search", "not a JSON object"),
        ("search", '{"x": NaN}', "search", "Error"),
        ("search", '{"x": "\\ud83d"}', "search", "Error"),
        ("my.search<|x|>", "{}", "my_search__x__", "no lookup 'my.search"),
        (None, "{}", "unnamed", "no lookup"),
    ],
)
def test_a_broken_call_goes_back_well_formed(bot, provider, name, arguments, back, result):
    provider.say(call(name, arguments))
    bot.ask("Hello")
    assert functions(provider) == [(back, "{}")]
    assert result in provider.results()[0]


def test_the_number_of_calls_is_bounded(provider, monkeypatch):
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "50000")
    provider.say(Reply("", "tool_calls", calls=(("nothing", {"a": 1}),) * (MOST_CALLS + 5)))
    with Memorybot() as bot:
        bot.ask("Hello")
    assert functions(provider) == [("nothing", '{"a": 1}')] * MOST_CALLS


def test_the_size_of_a_call_is_bounded(provider, monkeypatch):
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "50000")
    provider.say(call("search", query="a " * 10 * LONGEST_ARGUMENTS))
    with Memorybot() as bot:
        bot.ask("Hello")
    assert functions(provider) == [("search", "{}")]
    assert "arguments are over" in provider.results()[0]


def test_reasoning_and_signatures_go_back_with_their_calls_only(bot, provider):
    thoughts = [{"reasoning_content": "Let me "}, {"reasoning_content": "look.", "content": "Wait."}]
    calls = [fragment("search", A, extra_content=SIGNATURE), fragment("search", B)]
    provider.say(deltas(*thoughts, *calls), deltas(*thoughts, reason="stop"))
    bot.ask("Hello")
    back = sent_back(provider)
    assert (back["content"], back["reasoning_content"]) == ("Wait.", "Let me look.")
    assert [one.get("extra_content") for one in back["tool_calls"]] == [SIGNATURE, None]
    bot.ask("And then?")
    assert {key for message in provider.chats[-1]["messages"] for key in message} == {"role", "content"}


@pytest.mark.parametrize(("name", "url"), [("openai", OPENAI_URL), ("groq", "http://127.0.0.1/v1")])
def test_openai_and_groq_get_no_keys_of_other_providers(name, url):
    echoed = {"reasoning_content": "Hm.", "extra_content": {"a": SIGNATURE}}
    message = ChatMessage("assistant", "", (ToolCall("a", "search", A),), provider_data=echoed)
    (sent,) = request_body(Endpoint(name, url, "key", Limits()), "model", [message], 10)["messages"]
    assert set(sent) == {"role", "content", "tool_calls"}
    assert set(sent["tool_calls"][0]) == {"id", "type", "function"}


@pytest.mark.parametrize("is_mid_stream", [False, True])
@pytest.mark.parametrize(
    ("generated", "result"),
    [
        ('<function=search{"query": "leave"', "not valid JSON"),
        ("", "no lookup"),
        ('{"name": "list_sources", "arguments": {"source": null}}', "handbook.md"),
    ],
)
def test_a_call_that_groq_refuses_gets_a_result(bot, provider, is_mid_stream, generated, result):
    error = {"code": "tool_use_failed", "message": "Failed to call a function.", "failed_generation": generated}
    provider.say(Raw([{"error": error}]) if is_mid_stream else Refusal(400, error), "Done.")
    assert bot.ask("Hello").text == "Done."
    assert result in provider.results()[0]
    assert "tools" in provider.chats[1]


def test_a_call_that_gemini_withholds_gets_a_result(bot, provider):
    provider.say(deltas(reason="function_call_filter: MALFORMED_FUNCTION_CALL"), "Done.")
    assert bot.ask("Hello").text == "Done."
    assert "Error" in provider.results()[0]


@pytest.mark.parametrize(
    ("reason", "says"),
    [(None, "broke off"), ("aborted", "broke off"), ("length", "MAX_ANSWER_TOKENS"), ("content_filter", "filter")],
)
def test_a_stream_cut_within_a_call_is_an_error(bot, provider, reason, says):
    provider.say(deltas(fragment("search", A[:9], index=0, id="a"), reason=reason))
    with pytest.raises(ProviderError, match=says):
        bot.ask("Hello")
    assert len(provider.chats) == 1


@pytest.mark.parametrize(
    ("refusal", "requests"),
    [
        (Refusal(400, {"message": "registry.ollama.ai/library/gemma3 does not support tools"}), 2),
        (Refusal(400, body={"message": '"auto" tool choice requires --enable-auto-tool-choice to be set'}), 2),
        (Refusal(500, {"message": "tools param requires --jinja flag"}), 2),
        (Refusal(404, {"message": "No endpoints found that support tool use."}), 2),
        (Refusal(400, {"message": "No.", "param": "tools"}), 2),
        (Refusal(400, body=[{"error": {"message": "Function calling is not enabled for this model"}}]), 2),
        (
            Refusal(422, body={"detail": [{"loc": ["body", "tools"], "msg": "Extra inputs"}]}),
            4,
        ),  # two to confirm the cause
    ],
)
def test_a_server_without_tools_is_asked_without(open_chat, provider, refusal, requests):
    provider.gate = lambda body: refusal if "tools" in body else None
    chat = open_chat()
    shown = chat("Hello")
    assert (shown.count("takes no tools"), shown.count("Noted.")) == (1, 1)
    assert len(provider.chats) == requests
    assert "takes no tools" not in chat("Again")
    assert len(provider.chats) == requests + 1


@pytest.mark.parametrize(
    ("error", "says", "requests"),
    [
        ({"message": "Flagged by our moderation tools."}, "Flagged", 2),
        ({"message": "This model's maximum context length is 4096 tokens."}, "too long", 1),
        ({"message": "Bad request"}, "LOOKUPS=0", 1),
        ({"code": "model_decommissioned"}, "retired", 1),
    ],
)
def test_another_rejection_leaves_lookups_on(open_chat, provider, error, says, requests):
    provider.say(*[Refusal(400, error)] * requests)
    chat = open_chat()
    shown = chat("Hello")
    assert says in shown
    assert "takes no tools" not in shown
    assert len(provider.chats) == requests
    chat("Again")
    assert "tools" in provider.chats[-1]


def test_a_passing_rejection_leaves_lookups_on(open_chat, provider):
    provider.say(Refusal(400, {"message": "The tool server had a hiccup"}), "Unseen.", "Done.")
    shown = open_chat()("Hello")
    assert "Done." in shown
    assert "Unseen." not in shown
    assert ["tools" in request for request in provider.chats] == [True, False, True]


@pytest.mark.parametrize("error", [{"message": "toolConfig must be defined"}, {"code": "tool_use_failed"}])
def test_a_rejected_last_round_is_sent_as_plain_text(provider, monkeypatch, error):
    monkeypatch.setenv("LOOKUPS", "1")
    provider.say(Reply("", calls=(("list_sources", {}), ("search", A))), Refusal(400, error), "Done.")
    with Memorybot() as bot:
        assert bot.ask("Hello").text == "Done."
    assert ["tools" in request for request in provider.chats] == [True, False, False]
    *_, question, calls, results = provider.chats[2]["messages"]
    assert (question["role"], calls["role"], set(calls)) == ("user", "assistant", {"role", "content"})
    assert A in calls["content"]
    assert results == {"role": "user", "content": "\n\n".join(provider.results(1))}


def test_a_rejection_after_a_call_is_no_refusal_of_tools(open_chat, provider):
    provider.say(call("list_sources"), *[Refusal(400, {"message": "It does not support tools"})] * 2)
    shown = open_chat()("Hello")
    assert "HTTP 400" in shown
    assert "takes no tools" not in shown


def test_the_rate_limiter_counts_tools_and_calls(bot, provider, monkeypatch):
    admitted = []
    monkeypatch.setattr(RateLimiter, "admit", lambda _, texts, *__, **___: admitted.append("".join(texts)) or iter(()))
    provider.say(deltas({"reasoning_content": "Pondering"}, fragment("unheard_of", "{}", index=0)))
    bot.ask("Hello")
    (second,) = (text for text in admitted if "Pondering" in text)
    assert '"name": "unheard_of"' in second
    assert '"name": "list_sources"' in second
