"""Lookups through LangChain: with DeepSeek's real package, and with scripted models for what that cannot show."""

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import Field

from memorybot import Memorybot
from memorybot.errors import ProviderError
from tests.support.provider import KEY, Refusal, call
from tests.support.streams import deltas, fragment

DONE = AIMessage("Done.", response_metadata={"stop_reason": "end_turn"})


@pytest.fixture(autouse=True)
def deepseek(home, handbook, provider, monkeypatch):
    variables = {"PROVIDER": "deepseek", "MODEL": "deepseek-chat", "DEEPSEEK_API_BASE": provider.url}
    for name, value in {**variables, "DEEPSEEK_API_KEY": KEY, "UPKEEP": "off"}.items():
        monkeypatch.setenv(name, value)


class WithoutTools(BaseChatModel):
    """Replies from a script, whole."""

    script: list
    requests: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, *_, **__):
        self.requests.append(messages)
        return ChatResult(generations=[ChatGeneration(message=self.script.pop(0))])


class WithTools(WithoutTools):
    def bind_tools(self, tools, **_):
        return self.bind(tools=tools)


class Streaming(WithTools):
    def _stream(self, messages, *_, **__):
        self.requests.append(messages)
        return (ChatGenerationChunk(message=chunk) for chunk in self.script.pop(0))


@pytest.fixture
def use(monkeypatch):
    def use(model):
        monkeypatch.setenv("PROVIDER", "anthropic")
        monkeypatch.setattr("langchain.chat_models.init_chat_model", lambda *_, **__: model)
        return model

    return use


def test_calls_go_back_with_their_reasoning(bot, provider):
    pieces = [fragment("list_sources", "{", index=0, id="a"), fragment(None, "}", index=0)]
    broken = fragment("search", '{"query": "lea', index=1)
    provider.say(deltas({"reasoning_content": "Hm"}, {"reasoning_content": "m."}, *pieces, broken), "Done.")
    assert bot.ask("Hello").text == "Done."
    assert "search" in [tool["function"]["name"] for tool in provider.chats[1]["tools"]]
    *_, back, listed, wrong = provider.chats[1]["messages"]
    assert back["reasoning_content"] == "Hmm."
    assert [one["function"]["arguments"] for one in back["tool_calls"]] == ["{}", "{}"]
    assert [one["id"] for one in back["tool_calls"]] == ["a", wrong["tool_call_id"]]
    assert "handbook.md" in listed["content"]
    assert "not valid JSON" in wrong["content"]


def test_a_provider_that_takes_calls_only_beside_tools_gets_text(provider, monkeypatch):
    monkeypatch.setenv("LOOKUPS", "1")
    provider.say(call("list_sources"), Refusal(400, {"message": "tools must be defined"}), "Done.")
    with Memorybot() as bot:
        assert bot.ask("Hello").text == "Done."
    assert not provider.results()
    assert provider.chats[-1]["messages"][-1] == {"role": "user", "content": provider.results(1)[0]}


@pytest.mark.parametrize("words", ["This model does not support tools", "Bad field: tools"])
def test_a_refusal_of_tools(open_chat, provider, words):
    provider.gate = lambda body: Refusal(400, {"message": words}) if "tools" in body else None
    shown = open_chat()("Hello")
    assert (shown.count("takes no tools"), shown.count("Noted.")) == (1, 1)


def test_another_rejection_leaves_lookups_on(open_chat, provider):
    provider.gate = lambda _: Refusal(400, {"message": "Flagged"})
    shown = open_chat()("Hello")
    assert "Flagged" in shown
    assert "takes no tools" not in shown


@pytest.mark.parametrize(("reason", "says"), [(None, "broke off"), ("length", "cut within a lookup")])
def test_a_stream_cut_within_a_call_is_an_error(bot, provider, reason, says):
    provider.say(deltas(fragment("search", '{"query": "lea', index=0, id="a"), reason=reason))
    with pytest.raises(ProviderError, match=says):
        bot.ask("Hello")


def test_thinking_blocks_go_back_whole(use):
    block, signature = {"type": "thinking", "index": 0}, "c2ln" * 20_000
    chunks = [
        AIMessageChunk([block | {"thinking": "Let me "}]),
        AIMessageChunk([block | {"thinking": "look.", "signature": signature}], additional_kwargs={"mark": "kept"}),
        AIMessageChunk([], tool_call_chunks=[{"index": 1, "id": "toolu_1", "name": "list_sources", "args": ""}]),
        AIMessageChunk([], response_metadata={"stop_reason": "tool_use"}),
    ]
    model = use(Streaming(script=[chunks, [AIMessageChunk("Done.", response_metadata=DONE.response_metadata)]]))
    with Memorybot() as bot:
        assert bot.ask("Hello").text == "Done."
    back, result = model.requests[1][-2:]
    assert back.content == [block | {"thinking": "Let me look.", "signature": signature}]
    assert back.additional_kwargs == {"mark": "kept"}
    assert back.tool_calls == [{"type": "tool_call", "id": "toolu_1", "name": "list_sources", "args": {}}]
    assert result.tool_call_id == "toolu_1"


def test_a_model_that_cannot_stream_may_call_tools(use):
    good, bad = {"id": "a", "name": "list_sources", "args": {}}, {"id": "b", "name": "search", "args": "oops"}
    calls = AIMessage("", tool_calls=[good], invalid_tool_calls=[bad], response_metadata={"finish_reason": "STOP"})
    model = use(WithTools(script=[calls, DONE]))
    with Memorybot() as bot:
        assert bot.ask("Hello").text == "Done."
    back, listed, wrong = model.requests[1][-3:]
    assert ([one["args"] for one in back.tool_calls], back.invalid_tool_calls) == ([{}, {}], [])
    assert "handbook.md" in listed.content
    assert "not valid JSON" in wrong.content


def test_a_model_without_bind_tools_answers_without_lookups(use, open_chat):
    use(WithoutTools(script=[DONE]))
    shown = open_chat()("Hello")
    assert "takes no tools" in shown
    assert "Done." in shown
