import pytest

from memorybot import Memorybot
from memorybot.dialog import Context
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


@pytest.fixture
def person(open_chat):
    chat = open_chat(interactive=True)
    chat.session.expect_person()
    chat("My ferret eats at dawn.")
    return chat


def test_a_near_miss_asks_again(person, provider):
    person("/reset")
    asked = person.session.question
    for line in ("cancel", "yes please", "ye", "No, don't do that!", "lieber nicht", "取消吧", "?"):
        assert asked.text in person(line).partition("was not sent")[2]
        assert person.session.question is asked
    person("yes")
    assert (len(provider.chats), person.session.transcript(9)) == (1, [])


@pytest.mark.parametrize("lines", [["Hello", "Hello"], ["Tell a joke"], ["Is there no tea?"], ["我的雪貂什么时候吃饭"]])
def test_a_message_gets_past_a_question(person, provider, lines):
    assert "question is dropped" in person("/reset", *lines)
    assert [request["messages"][-1]["content"] for request in provider.chats[1:]] == lines[:1]
    assert "Passages a turn" in person("/reset", "/cc")


def test_a_late_reply_is_told_so_and_not_sent(person, provider):
    person.session.state.dialog.steps = Context(lifetime=0)
    for line in ("yes", "yes please"):
        assert "has lapsed" in person("/reset", line)
        assert person.session.question is None
    assert len(provider.chats) == 1
    assert "Noted." in person("/reset", "What does it eat?")
    assert "eats at dawn" in provider.prompt()


def test_a_program_gets_no_second_asking(open_chat, provider):
    open_chat(user="ann", interactive=True)("I keep owls.", "/reset", "cancel")
    assert provider.chats[-1]["messages"][-1]["content"] == "cancel"
