import pytest

from memorybot import Memorybot
from tests.support.chat import files_holding, write
from tests.support.provider import KEY


def test_a_confirmation_lapses(open_chat, provider):
    chat = open_chat(interactive=True)
    chat("My ferret eats at dawn.", "/reset", "yesterday was nice", "yes", "/reset", "/cc", "yes")
    assert len(provider.chats) == 4
    assert "eats at dawn" in chat("/recall ferret")


def test_setup_can_go_back_and_keeps_other_lines(open_chat, home, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    write(home / ".env", "# mine\nPROVIDER=ollama\nMODEL=qwen\n".encode("utf-16"))
    assert "Now using gpt-6-luna" in open_chat(interactive=True)("/setup", "groq", "OpenAI", KEY)
    assert (home / ".env").read_text() == f"# mine\nPROVIDER=openai\nMODEL=''\nOPENAI_API_KEY='{KEY}'\n"


def test_a_key_that_comes_too_late_is_not_a_message(open_chat, provider, home):
    chat = open_chat(interactive=True)
    chat("/setup openai")
    chat.session.state.dialog.steps.clear()  # as when it expires
    assert "nothing was changed" in chat("late-secret")
    assert provider.chats == []
    assert files_holding(home, "late-secret") == []


def test_a_key_among_other_words_goes_nowhere(open_chat, provider, home):
    chat = open_chat(interactive=True)
    lines = [
        f"openai {KEY}",
        f"/setp {KEY}",
        f"OPENAI_API_KEY={KEY}",
        f"Why does {KEY} fail in sk-learn-a-b-c-d-e-f-g-h-i?",
    ]
    assert KEY not in chat("/setup", *lines)
    assert all(map(chat.session.is_secret, lines))
    assert [request["messages"][-1]["content"] for request in provider.chats] == [
        "Why does [key] fail in sk-learn-a-b-c-d-e-f-g-h-i?"
    ]
    assert files_holding(home, KEY) == []


def test_only_the_session_that_was_asked_can_confirm(bot):
    asked, other = bot.session(), bot.session()
    bot.ask("My ferret eats at dawn.")
    list(asked.handle("/reset"))
    list(other.handle("yes"))
    assert "dawn" in bot.search("ferret", memory=True)[0].text


def test_a_reply_may_use_the_bot_and_one_that_raises_is_not_asked_again(handbook):
    replies = [KeyboardInterrupt, "no"]

    def reply(_):
        assert bot.search("orchids")
        if (answer := replies.pop(0)) is KeyboardInterrupt:
            raise answer
        return answer

    with Memorybot(reply=reply) as bot:
        bot.ask("My ferret eats at dawn.")
        with pytest.raises(KeyboardInterrupt):
            bot.forget("ferret")
        assert (bool(bot.search("ferret", memory=True)), replies) == (True, ["no"])
        bot.forget("ferret")
        assert (bool(bot.search("ferret", memory=True)), replies) == (True, [])
