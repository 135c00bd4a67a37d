import pytest

from memorybot import Memorybot
from tests.ingest.test_text import pieces
from tests.support.chat import write


@pytest.mark.parametrize(
    "top",
    [
        "---\ndate: 2026-03-14\ntags: [boats, home/quay]\naliases: Lapwing\n---\n",
        '\n--- \nTitle: Lapwing\n\nupdated: 2027-01-01\nCreated: "March 14, 2026"\ntags:\n- boats\n- home/quay\n...\n',
        "---\nalias: Lapwing\nbroken: a: b: {{\ntags: boats,home/quay\ncreated: 14.03.2026\n---\n",
        "+++\ntitle = 'Lapwing'\ndate = 2026-03-14T09:00:00Z\ntags = [\n  'boats',\n  'home/quay',\n]\n+++\n",
        "alias:: Lapwing\ntags:: [[boats]], home/quay\ndate:: [[Mar 14th, 2026]]\n\n",
    ],
    ids=["yaml", "loose", "invalid", "toml", "logseq"],
)
def test_each_passage_of_a_note_has_its_properties_as_keywords(top):
    first, second = pieces("a.md", f"{top}# One\nText.\n# Two\nMore.")
    assert (first.text, first.context) == (f"{top.lstrip()}# One\nText.", "title > One")
    assert set(second.keywords.split()) == {"dated202603", "dated20260314", "Lapwing", "boats", "home/quay"}


def test_scripts_and_struck_text_keep_their_marks():
    text = "10<sup>6</sup>, 2^n^, H~2~O, $\\frac{1}{2}$, ~~40~~ <del>45</del> 55"
    assert [piece.text for piece in pieces("a.md", text)] == [text]


def test_a_table_in_html_becomes_a_table_like_any_other(tmp_path):
    rows = "".join(f"<tr>\n<td>Part {n}</td><td colspan=2>{n}</td>\n</tr>\n" for n in range(120))
    text = f"# Stock\nCounted.\n\n<table>\n<tr><th>Part<th>Low<th>High\n{rows}</table>\n\n```\n<table></table>\n```"
    before, *table, after = pieces("a.md", text)
    assert (before.location, after.text) == ("Stock, lines 1-2", "```\n<table></table>\n```")
    assert {(piece.location, piece.text[:21]) for piece in table} == {("Stock, lines 4-366", "| Part | Low | High |")}
    with Memorybot() as bot:
        bot.add(write(tmp_path / "a.md", text))
        for part in ("", "300-310"):
            assert "".join(f"| Part {n} | {n} | {n} |\n" for n in range(110)) in bot.read("a.md", part)[0].text
