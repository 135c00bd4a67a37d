import json

from tests.support.chat import files_holding
from tests.support.provider import Refusal, Reply


def window(provider):
    return [message["content"] for message in provider.chats[-1]["messages"][1:-1]]


def test_resume_lists_and_goes_on(open_chat, provider):
    chat = open_chat(interactive=True)
    assert "no earlier conversation" in chat("/resume")
    listed = chat("About ferrets.\nSecond line.", "/new", "About kilns.", "/new", "/resume")
    assert listed.index("About kilns.") < listed.index("About ferrets.")
    chat("2", "And so?")
    assert window(provider) == ["About ferrets.\nSecond line.", "Noted."]
    assert "open in another" in open_chat()("/resume 1")
    assert "no earlier conversation 7" in chat("/resume 7")


def test_retry_replaces_the_answer_everywhere_but_the_log(open_chat, provider, home):
    provider.say("Fine.", "The moon is cheese.", "The moon is rock.")
    chat = open_chat()
    assert "no answer to give again" in chat("/retry")
    chat("First.", "What is the moon made of?", "/retry")
    assert window(provider) == ["First.", "Fine."]
    assert provider.prompt().count("moon") == 1
    chat("Really?")
    assert window(provider)[2:] == ["What is the moon made of?", "The moon is rock."]
    recalled = chat("/new", "/recall moon cheese")
    assert ("rock" in recalled, "cheese" in recalled) == (True, False)
    assert "cheese" not in json.dumps(provider.side_calls)
    chat("/forget cheese")
    assert files_holding(home, "moon") == []


def test_a_failed_retry_keeps_the_old_answer_and_a_failed_turn_can_be_retried(open_chat, provider):
    provider.say("Old answer.", Refusal(400), Refusal(400), "New answer.")
    open_chat()("First.", "/retry", "Second.", "/retry", "Third.")
    assert window(provider) == ["First.", "Old answer.", "Second.", "New answer."]


def test_a_thought_feeds_the_answer_and_only_why_shows_it(open_chat, provider, handbook, home):
    chat = open_chat()
    provider.side_script.append(Reply('{"thought": "They mean rain water."}'))
    assert "They mean" not in chat("/think", "How do I water the orchids?")
    assert "<thought>\nThey mean rain water." in provider.prompt()
    assert "ninth day" not in json.dumps(provider.side_calls)
    assert "They mean rain water." in chat("/why")
    assert files_holding(home, "They mean") == []
    provider.side_script.extend([Reply("No JSON"), Refusal(403)])
    assert chat("Again?", "And again?", "/think off", "Plain?").count("Noted.") == 3
    assert len(provider.side_calls) == 3


def test_model_switches(open_chat, provider, monkeypatch):
    monkeypatch.setenv("GROQ_BASE_URL", provider.url)
    monkeypatch.setenv("GROQ_API_KEY", provider.key)
    chat = open_chat()
    chat("/model llama3:8b", "Hello", "/model groq", "Hello")
    assert [request["model"] for request in provider.chats] == ["llama3:8b", "openai/gpt-oss-20b"]
    assert "no model gpt" in chat("/model local:gpt")
    assert "no file" in chat("/model missing.gguf")
    assert "openai/gpt-oss-20b (groq)" in chat("/model")
    assert "claude (anthropic)" in chat("/model anthropic:claude")


def test_usage_counts_the_turn_the_day_and_the_history(open_chat, vocabulary):
    open_chat()("One.", "/new")
    rows = [" ".join(line.split()) for line in open_chat()("Two.", "/usage").splitlines()]
    assert {"last turn 1 11 7", "today, answers 2 22 14", "today, upkeep 1 11 7", "today, in all 3 33 21"} < set(rows)
    assert f"take {vocabulary.count_message('Two.') + vocabulary.count_message('Noted.')} tokens" in rows[-1]


def test_a_retry_that_breaks_off_leaves_the_whole_answer(open_chat, provider, tmp_path):
    chat = open_chat()
    provider.say("The code is 7351.", Reply("Stub", reset=True), "Next.", "Better.")
    chat("What is the code?", "/retry")
    assert [message.text for message in chat.session.transcript(5)] == ["What is the code?", "The code is 7351."]
    chat("/export all.jsonl")
    assert "Stub" in (tmp_path / "all.jsonl").read_text()
    assert "Stub" not in chat("/new", "/recall stub code")
