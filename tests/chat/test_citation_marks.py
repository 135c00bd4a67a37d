import pytest

from memorybot.chat.citation_marks import MarkFilter

CITED = {
    "Every ninth day [1].": "Every ninth day.",
    "Both [1][2], all [1, 2,3] and these [1], [3]. So ([2]) it is [1-3]": "Both, all and these. So it is",
    "It ended.[2] In 2024[1], **twice**[3]!": "It ended. In 2024, **twice**!",
    "每九天[1]。用arr[1]和水【2】。": "每九天。用arr[1]和水。",
    "One [1][9] and [4], [0] or [2024]": "One [9] and [4], [0] or [2024]",
    "[1] It says so.\r\n": "It says so.\r\n",
    "- one [1]\n\n    - two [2]\n": "- one\n\n    - two\n",
    "Use `x = [1]` or ``a ` [2]`` here [3].": "Use `x = [1]` or ``a ` [2]`` here.",
    "See [1]:\n```py\nx = [1]\n```\nDone [2].": "See:\n```py\nx = [1]\n```\nDone.",
}
UNTOUCHED = [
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
        marks = MarkFilter()
        shown = [marks.add(text[at : at + size], 3) for at in range(0, len(text), size)]
        assert "".join(shown) + marks.end(3) == wanted


def test_words_are_shown_before_their_line_ends():
    assert MarkFilter().add("Every ninth [1] day in [", 1) == "Every ninth day in"
