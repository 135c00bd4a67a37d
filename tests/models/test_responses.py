"""Models that take tools only through the Responses API."""

import pytest

from memorybot import Memorybot
from memorybot.errors import ProviderError
from memorybot.models.tokens import HIDDEN_TOKENS
from memorybot.types import ChatMessage, Usage
from tests.support.provider import KEY, Raw, Refusal, call
from tests.support.streams import call_item, message_item, response

REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA" * 20_000}
LISTING = call_item("list_sources", "{}")
DONE = response(message_item("Done."))
HALF = response(message_item("Half"), end=None).events
NEEDS_RESPONSES = Refusal(
    400, {"message": "Function tools with reasoning_effort are not supported.", "param": "reasoning_effort"}
)


@pytest.fixture(autouse=True)
def reasoning_model(home, handbook, monkeypatch):
    monkeypatch.setenv("MODEL", "gpt-6.2-sol")


def test_output_items_go_back_with_the_results(provider, monkeypatch):
    monkeypatch.setenv("LOOKUPS", "1")
    items = [REASONING, message_item("Looking.", phase="commentary"), LISTING, call_item("search", '{"que', 2)]
    provider.responses_script.extend([response(*items), DONE])
    with Memorybot() as bot:
        answer = bot.ask("Hello")
    assert (answer.text, answer.usage) == ("Looking.\n\nDone.", Usage(200, 100))
    first, last = provider.responses
    assert {(tool["type"], tool["strict"], "name" in tool) for tool in first.pop("tools")} == {
        ("function", False, True)
    }
    opening, (*sent, listed, wrong) = first.pop("input"), last.pop("input")
    usual = {"model": "gpt-6.2-sol", "max_output_tokens": 4000, "stream": True, "store": False}
    assert first == last == usual | {"include": ["reasoning.encrypted_content"]}
    assert sent == [*opening, *items[:3], call_item("search", "{}", 2)]
    assert (listed["type"], listed["call_id"], wrong["call_id"]) == ("function_call_output", "call_1", "call_2")
    assert "handbook.md" in listed["output"]
    assert "not valid JSON" in wrong["output"]
    assert not provider.chats


def test_reasoning_without_content_is_not_referred_to(bot, provider):
    provider.responses_script.extend([response(REASONING | {"encrypted_content": None}, LISTING), DONE])
    bot.ask("Hello")
    assert not any("id" in item for item in provider.responses[1]["input"])
    assert provider.responses[1]["input"][-2]["call_id"] == "call_1"


def test_items_may_come_only_at_the_end(bot, provider):
    provider.responses_script.extend([Raw(response(LISTING).events[-1:]), DONE])
    assert bot.ask("Hello").text == "Done."


def test_encrypted_reasoning_counts_as_its_reported_size(vocabulary):
    message = ChatMessage("assistant", "", provider_data={"output": [REASONING], HIDDEN_TOKENS: 300})
    assert 300 < vocabulary.count_request([message]) < 330


def test_without_lookups_and_for_side_calls_it_is_chat_completions(open_chat, provider, monkeypatch):
    provider.responses_script.append(DONE)
    open_chat()("/think on", "Hello")
    assert provider.side_calls or provider.chats
    monkeypatch.setenv("LOOKUPS", "0")
    assert "Noted." in open_chat()("/think off", "Hello")
    assert len(provider.responses) == 1


def test_an_unknown_model_is_moved_by_the_servers_answer(provider, monkeypatch):
    monkeypatch.setenv("MODEL", "my-deployment")
    provider.say(NEEDS_RESPONSES)
    provider.responses_script.extend([response(LISTING), DONE, DONE])
    with Memorybot() as bot:
        assert [bot.ask("Hello").text, bot.ask("Again").text] == ["Done.", "Done."]
    assert len(provider.chats) == 1


@pytest.mark.parametrize(
    "refusal", [Refusal(404), Refusal(404, {"type": "not_found_error"}), Refusal(405), Refusal(501)]
)
def test_a_server_without_responses_gets_chat_completions(bot, provider, refusal):
    provider.responses_script.append(refusal)
    provider.say(call("list_sources"), "Done.")
    assert bot.ask("Hello").text == "Done."
    assert len(provider.responses) == 1


def test_if_neither_takes_tools_the_turn_goes_on_without(open_chat, provider):
    provider.say(NEEDS_RESPONSES, "Done.")
    shown = open_chat()("Hello")
    assert "takes no tools" in shown
    assert "Done." in shown


def test_an_incomplete_answer_is_cut(open_chat, provider):
    details = {"reason": "max_output_tokens"}
    provider.responses_script.append(response(message_item("Half"), end="incomplete", incomplete_details=details))
    chat = open_chat()
    assert "cut at MAX_ANSWER_TOKENS" in chat("Hello")
    assert [(one.text, one.status) for one in chat.session.transcript(1)] == [("Half", "cut")]


def test_a_busy_server_is_asked_again(bot, provider):
    provider.responses_script.extend([Refusal(503, headers={"retry-after": "0"}), DONE])
    assert bot.ask("Hello").text == "Done."


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (Raw(HALF), "broke off"),
        (Raw(HALF, reset=True), "connection to"),
        (Raw([*HALF, "{broken"]), "not in the OpenAI format"),
        (Raw([{"type": "response.output_text.delta", "delta": 5}]), "not in the OpenAI format"),
        (Raw([*HALF, {"type": "error", "code": None, "message": f"Bad {KEY}"}]), "reported an error: Bad [key]."),
        (Raw([{"type": "error", "error": {"code": "context_length_exceeded"}}]), "Lower MAX_PROMPT_TOKENS"),
        (response(end="failed", error={"code": "insufficient_quota"}), "no quota left"),
        (response(end="failed", error=None), "no reason given"),
        (response(REASONING, end="incomplete"), "Its reasoning used up MAX_ANSWER_TOKENS"),
        (response(LISTING, end="incomplete"), "cut within a lookup"),
        (response(end="incomplete", incomplete_details={"reason": "reasoning_deadline_exceeded"}), "broke off"),
        (Refusal(404, {"code": "model_not_found"}), "unknown or retired"),
        (Refusal(400, {"code": "context_length_exceeded", "param": "input"}), "Lower MAX_PROMPT_TOKENS"),
    ],
)
def test_a_failure_names_its_cause_and_is_not_retried(bot, provider, reply, says):
    provider.responses_script.append(reply)
    with pytest.raises(ProviderError) as raised:
        bot.ask("Hello")
    assert says in str(raised.value)
    assert (len(provider.responses), provider.chats) == (1, [])
