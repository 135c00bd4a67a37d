"""Reasoning that comes within a model's text."""

import pytest

from memorybot.chat.reasoning import ReasoningFilter
from tests.support.chat import files_holding, write
from tests.support.provider import Reply

HIDDEN = [
    "<think>\nHmm.\n</think>\n\nAn answer.",
    "\n <think>Hmm</think>An answer.",
    "<think> the user asks </think> An answer.",
    "<think>\nI could name `</think>` here.\n</think>\nAn answer.",
    "<think></think>\n<think>\nHmm\n</think>\nAn answer.",
    "Hmm, they ask.\n</think>\n\nAn answer.",
    'I will say "so"\n</think>\nAn answer.',
    "Hmm, they ask.</think>An answer.",
    "Hmm, they ask. </think> An answer.",
    "Hmm, they ask </think>\n\nAn answer.",
    "</think>\n\nAn answer.",
    "<think>\nThe </think> tag, or </think>, is what they mean.\n</think>\nAn answer.",
    "Hmm. I will write:\n</think>\n\nAn answer.",
]
WHOLE = [
    "Models write <think>\nthis\n</think>\nbefore they answer.",
    "The </think> tag ends it, and a < b.",
    "It ends with `</think>`. Then comes the answer.",
    'Split at "</think>" or at (</think>) or **</think>** Then go on.',
    "It ends with </think>. Then comes the answer.",
    "So:\n```\nthoughts\n</think>\nAnswer\n```\nDone.",
    "The closing tag is:\n</think>\nUse it.",
    "<think> and </think> are tags.",
    "<think> is a tag.",
    "</think> is a tag.",
    "  It ends with\n</think>",
    "<thi",
]


@pytest.mark.parametrize("holds", [False, True])
@pytest.mark.parametrize("text", [*HIDDEN, *WHOLE])
def test_only_reasoning_goes_however_the_stream_is_cut(text, holds):
    for size in range(1, len(text) + 1):
        reasoning, shown = ReasoningFilter(holds), ""
        for piece in [*(text[at : at + size] for at in range(0, len(text), size)), None]:
            withdrawn, settled = reasoning.end(is_answer=True) if piece is None else reasoning.add(piece)
            assert not (holds and withdrawn)
            shown = shown.removesuffix(withdrawn) + settled
        assert shown == ("An answer." if text in HIDDEN else text)


@pytest.mark.parametrize(("thought", "answer"), [("Say **so**", "**So**"), ("Use `ls`", "`ls`"), ("Hm ", " ok")])
def test_a_block_whose_only_closing_tag_looks_quoted_ends_there(bot, provider, thought, answer):
    provider.say(f"<think>\n{thought}</think>{answer}")
    assert bot.ask("Hello").text == answer.strip()


@pytest.mark.parametrize("asked", ["Where does </think> go?", "What does @tags.txt say?"])
def test_an_answer_about_the_tag_stays_whole_and_holds_back_no_other(bot, provider, tmp_path, asked):
    bot.add(write(tmp_path / "tags.txt", "A reply has </think> in it." if "@" in asked else "Nothing."))
    provider.say(answer := "On a line of its own, like so.\n\n</think>\n\nThen the reply follows.")
    assert bot.ask(asked).text == answer
    provider.say(Reply("Cut, but no reasoning", "length"))
    assert bot.ask("Go on").text == "Cut, but no reasoning"


def test_an_answer_about_both_tags_may_begin_with_one(bot, provider):
    provider.say(answer := "<think> opens the reasoning, and </think> closes it.")
    assert bot.ask("What is </think> for?").text == answer


def test_an_ordinary_answer_is_not_held_back():
    assert ReasoningFilter(False).add("Yes, a < b") == ("", "Yes, a < b")


def test_reasoning_is_neither_shown_nor_kept_nor_sent_again(open_chat, provider, home, handbook):
    lookup = Reply("Zarquon, I should look.\n</think>\n", "tool_calls", calls=(("search", {"query": "boiler"}),))
    provider.say("<think>\nZarquon\n</think>\n\nFirst.", lookup, "<think>Zarquon</think>Second.")
    chat = open_chat()
    assert "Zarquon" not in chat("One")
    chat("Two")
    assert [message.text for message in chat.session.transcript(4)[1::2]] == ["First.", "Second."]
    assert "Zarquon" not in provider.prompt()
    assert files_holding(home, "Zarquon") == []


def test_a_model_that_only_closes_its_reasoning_shows_it_once_at_most(open_chat, provider, home):
    provider.say(*["Zarquon, they ask.\n</think>\n\nAn answer."] * 2)
    assert "was the model's reasoning" in open_chat()("One")
    assert "Zarquon" not in open_chat()("Two")
    assert files_holding(home, "Zarquon") == []


def test_a_model_of_a_family_that_does_so_is_held_back_until_it_shows_otherwise(open_chat, provider, monkeypatch):
    monkeypatch.setenv("MODEL", "DeepSeek-R1-Distill-Qwen-7B")
    provider.say("Zarquon.\n</think>\n\nAn answer.")
    assert "Zarquon" not in open_chat()("One")
    monkeypatch.setenv("MODEL", "qwen3-coder")
    provider.say("In two", "In two")
    session = open_chat().session
    pieces = [[one.text for one in session.handle("Go") if type(one).__name__ == "Text"] for _ in range(2)]
    assert pieces == [["In two"], ["In", " two"]]


def test_an_answer_cut_within_its_reasoning_is_empty(open_chat, provider):
    provider.say(Reply("<think> Zarquon and", "length"))
    shown = open_chat()("One")
    assert "Its reasoning used up MAX_ANSWER_TOKENS" in shown
    assert "Zarquon" not in shown
