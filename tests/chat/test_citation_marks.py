import pytest

from memorybot.events import Copy
from memorybot.memory.citation_marks import MarkFilter
from memorybot.memory.citations import Citations
from memorybot.types import Passage, Source

TEXTS = [
    "Water the orchids every ninth day, with rain water.",
    "The café's lease[7] ends in May. Its items are insured.",
    "def second(parts):\n    return parts[0] and words[i]",
]
SOURCES = [Source(number, Passage(number, text, "a.md", "", 0)) for number, text in enumerate(TEXTS, 1)]

CITED = {
    "Water the orchids[1]. The lease[2] ends in May[1][2]!": "Water the orchids. The lease ends in May!",
    "Orchids are watered rarely[1, 2]. Use arr[1].": "Orchids are watered rarely. Use arr[1].",
    "- rain water[1]\n- **the lease[2]**, soon": "- rain water\n- **the lease**, soon",
    "Water it (every ninth day)[1]. `f(x)` takes rain[1].": "Water it (every ninth day). `f(x)` takes rain.",
    "Water them [1], and read arr[1].": "Water them, and read arr[1].",
    "Every ninth day [1].": "Every ninth day.",
    "Both [1][2], all [1, 2,3] and these [1], [3]. So ([2]) it is [1-3]": "Both, all and these. So it is",
    "It ended.[2] In 2024[1], **twice**[3]!": "It ended. In 2024, **twice**!",
    "每九天[1]。用arr[1]和水【2】。": "每九天。用arr[1]和水。",
    "Rain water【1†L2-L4】【2†L1】. In May [2†L1-L3], as said【1†the lease 租约】.": "Rain water. In May, as said.",
    "Orchids[1†L2]. 水【1，2】和【1、3】，［2］。 Not【9†L1】": "Orchids. 水和，。 Not【9†L1】",
    "One [1][9] and [4], [0] or [2024]": "One [9] and [4], [0] or [2024]",
    "[1] It says so.\r\n": "It says so.\r\n",
    "- one [1]\n\n    - two [2]\n": "- one\n\n    - two\n",
    "Use `x = [1]` or ``a ` [2]`` here [3].": "Use `x = [1]` or ``a ` [2]`` here.",
    "See [1]:\n```py\nx = [1]\n```\nDone [2].": "See:\n```py\nx = [1]\n```\nDone.",
}
UNTOUCHED = [
    "The second element is arr[1]. To water the orchids, pass arr[1] to it.",
    "It returns parts[3]. Then words[3].",
    "The lease is in rows[2].",
    "Water is in self.water[1], $water[1], rain_water[1] and rainWater[1].",
    "Call items[2].strip or items[2](), then set items[2] += 1",
    "def last(items):\n  return items[2]",
    "first = items[2]",
    "Take arr[1], m[1][2], row2[3], m[i][1] and f(a, b)[1].",
    "x = [1, 2]\nprint([1], [2])\ngrid = [[1], [2]]\nif y == [3]: pass",
    "A [1](https://example.org) and [a link][2].\n\n[2]: https://example.org",
    "````md\n```\nin [1]\n```\nstill in [2]\n````",
    "~~~\nx = [1]\n~~~",
    "1. Run:\n   ```\n   x = [1]\n   ```",
    "Code:\n\n    x = [1]\n    y = [2]\n",
    "```\nnever closed [1]",
    "  Ends in a bracket [1",
]


@pytest.mark.parametrize(("text", "wanted"), [*CITED.items(), *zip(UNTOUCHED, UNTOUCHED, strict=True)])
def test_only_real_marks_go_however_the_stream_is_cut(text, wanted):
    for size in range(1, len(text) + 1):
        marks = MarkFilter(lambda: SOURCES, "What is in rows[1]?")
        shown = [marks.add(text[at : at + size]) for at in range(0, len(text), size)]
        assert "".join(shown) + marks.end() == wanted


def test_words_are_shown_before_their_line_ends():
    assert MarkFilter(lambda: SOURCES).add("Every ninth [1] day in [") == "Every ninth day in"


@pytest.mark.parametrize("mark", ["【1】", "【1†L22-L24】", " [1†L22-L24]", "［1］", " [1; 1]", " [1-1]"])
def test_each_form_of_a_mark_cites_and_stays_out_of_later_turns(open_chat, provider, handbook, mark):
    provider.say(*[f"Every ninth day{mark}."] * 2)
    chat = open_chat()
    assert "Sources:\n[1] handbook.md" in chat("How do I water the orchids?", "Sure?").partition("Sources sent")[0]
    assert provider.chats[1]["messages"][2]["content"] == "Every ninth day."
    provider.say(f"Every ninth day{mark}.")
    assert chat.bot.ask("How do I water the orchids?", marks=False).text == "Every ninth day."


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("Take arr[1] of x = [1].", "Take arr[1] of x = [1]."),
        ("Take arr[1]. Water the orchids[1].", "Take arr[1]. Water the orchids."),
    ],
)
def test_code_is_no_citation_anywhere_also_after_a_restart(open_chat, provider, handbook, answer, kept):
    provider.say(answer)
    chat = open_chat()
    assert ("Sources:" in chat("How do I water the orchids?")) == (answer != kept)
    chat.close()
    chat = open_chat()
    assert Citations.of_last(chat.session.transcript(1)).sources[0].cited == (answer != kept)
    assert Copy(kept) in list(chat.session.handle("/copy"))
    assert kept in chat("/recall take arr", "Sure?")
    assert provider.chats[1]["messages"][2]["content"] == kept
