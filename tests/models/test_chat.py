import json

import pytest

from memorybot import Memorybot
from memorybot.errors import ProviderError, SettingsError
from tests.support.provider import KEY, Refusal, Reply

NOW = {"retry-after": "0"}


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (Refusal(401, {"message": f"Incorrect key {KEY}"}), "rejected the API key. Run /setup"),
        (Refusal(429, {"type": "insufficient_quota", "code": "credit_balance_exhausted"}), "no quota left. Add credit"),
        (Refusal(404, {"code": "model_not_found"}), "no model gpt-6-luna: it is unknown or retired. Set MODEL"),
        (Refusal(400, {"code": "model_decommissioned"}), "unknown or retired"),
        (Refusal(400, {"code": "context_length_exceeded"}), "Lower MAX_PROMPT_TOKENS"),
        (Refusal(413, {"type": "tokens", "code": "rate_limit_exceeded"}), "Lower MAX_PROMPT_TOKENS"),
        (Refusal(429, {"code": "rate_limit_exceeded"}, {"retry-after": "3600"}), "Try again in 60 minutes"),
        (Refusal(200, html="<html>Log in to the Wi-Fi</html>"), "not in the OpenAI format"),
        (Reply("Half", None), "broke off"),
        (Reply("Half", None, tail='data: {"error": {"message": "Overheated"}}\n\n'), "reported an error: Overheated."),
        (Reply("Half", None, tail="data: {broken\n\n"), "not in the OpenAI format"),
        (Reply("Half", tail='data: {"choices": [], "x_groq": {"error": "over capacity"}}\n\n'), "broke off"),
        (Reply("Half", tail="data: 5\n\n"), "not in the OpenAI format"),
        (Reply("Half", tail='data: {"choices": [{"delta": {"content": [1]}}]}\n\n'), "not in the OpenAI format"),
        (Refusal(403, html="<html>Blocked</html>"), "refused the request (HTTP 403)"),
        (Reply("Half", reset=True), "connection to 127.0.0.1"),
        (Reply(""), "empty answer"),
    ],
)
def test_a_failure_names_its_cause_and_is_not_retried(bot, provider, reply, says):
    provider.say(reply)
    with pytest.raises(ProviderError) as raised:
        bot.ask("Hello")
    assert says in str(raised.value)
    assert KEY not in str(raised.value)
    assert len(provider.chats) == 1


def test_a_stalled_answer_ends_and_its_start_is_kept(provider, monkeypatch):
    monkeypatch.setenv("MAX_SILENCE_SECONDS", "1")
    provider.say(Reply("Half", stall=True))
    with Memorybot() as bot:
        with pytest.raises(ProviderError, match=r"did not answer in time.*MAX_SILENCE_SECONDS"):
            bot.ask("Hello")
        assert [(one.text, one.status) for one in bot.session().transcript(1)] == [("Half", "cut")]


def test_a_busy_provider_is_asked_again(bot, provider):
    provider.say(Refusal(429, {"code": "rate_limit_exceeded"}, NOW), Refusal(503, headers=NOW), "At last.")
    assert bot.ask("Hello").text == "At last."


def test_no_server(bot, provider):
    provider.close()
    with pytest.raises(ProviderError, match=r"connection to 127\.0\.0\.1:\d+ failed\. Check that its server"):
        bot.ask("Hello")


@pytest.mark.parametrize(
    ("variables", "model", "parameters"),
    [
        ({}, "gpt-6-luna", {"max_completion_tokens": 4000, "reasoning_effort": "none"}),
        ({"MODEL": "gpt-6.2-sol"}, "gpt-6.2-sol", {"max_completion_tokens": 4000}),
        ({"MODEL": "qwen"}, "qwen", {"max_tokens": 4000}),
        ({"PROVIDER": "groq"}, "openai/gpt-oss-20b", {"max_completion_tokens": 1000, "reasoning_effort": "low"}),
        ({"PROVIDER": "Ollama"}, "llama3.2", {"max_tokens": 800}),
    ],
)
@pytest.mark.parametrize("lookups", [0, 1])
def test_a_model_gets_only_parameters_it_is_known_to_take(provider, monkeypatch, variables, model, parameters, lookups):
    provider.key = ""
    monkeypatch.setenv("LOOKUPS", str(lookups))
    for name, value in {"GROQ_BASE_URL": provider.url, "OLLAMA_BASE_URL": provider.url, **variables}.items():
        monkeypatch.setenv(name, value)
    with Memorybot() as bot:
        bot.ask("Hello")
    request = provider.chats[0]
    if lookups:
        assert {key for tool in request.pop("tools") for key in tool["function"]} == {
            "name",
            "description",
            "parameters",
        }
    assert {key for message in request.pop("messages") for key in message} == {"role", "content"}
    assert request == {"model": model, "stream": True, "stream_options": {"include_usage": True}, **parameters}


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        ({"PROVIDER": "groq"}, "GROQ_API_KEY is not set"),
        ({"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL is not a web address"),
        ({"OPENAI_API_KEY": "“sk-abc”"}, "Copy the key again"),
        ({"PROVIDER": "anthropic", "MODEL": "claude"}, "uv pip install langchain-anthropic"),
        ({"PROVIDER": "opnai"}, "set PROVIDER to openai, groq"),
    ],
)
def test_wrong_settings(provider, monkeypatch, variables, says):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with Memorybot() as bot, pytest.raises(SettingsError) as raised:
        bot.ask("Hello")
    assert says in str(raised.value)


@pytest.mark.slow
def test_another_provider_goes_through_langchain(run, provider, monkeypatch):
    variables = {"PROVIDER": "deepseek", "MODEL": "deepseek-chat", "DEEPSEEK_API_BASE": provider.url}
    for name, value in {**variables, "DEEPSEEK_API_KEY": KEY}.items():
        monkeypatch.setenv(name, value)
    provider.say(Reply("Through LangChain", finish_reason="length"))
    done = run("ask", "--json", "Hello")
    assert json.loads(done.stdout)["answer"] == "Through LangChain"
    assert "cut at MAX_ANSWER_TOKENS" in done.stderr
    assert provider.chats[0]["model"] == "deepseek-chat"
    provider.say(Reply("Take two of the", finish_reason=None))
    assert "broke off" in run("ask", "Hello", status=1).stderr


def test_only_the_reason_says_whether_an_answer_is_whole(open_chat, provider):
    stop = 'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\n'
    provider.say(Reply("Half", finish_reason="error"), Reply("Whole", tail=stop, reset=True))
    chat = open_chat()
    assert chat("One", "Two").count("Error") == 1
    assert [message.status for message in chat.session.transcript(4)[1::2]] == ["cut", "whole"]
