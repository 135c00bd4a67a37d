import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memorybot.ingest.readers import read
from memorybot.ingest.split import PASSAGE_BYTES, split_sections


def pieces(name, content):
    return list(split_sections("title", read(name, content.encode() if isinstance(content, str) else content)))


def test_markdown_keeps_its_heading_path():
    text = "---\nkey: value\n---\n# Top\n\n## Code\n\n```sh\n# no heading\n```\n\nUnderlined\n----------\n\nText.\n"
    assert [(piece.location, piece.context) for piece in pieces("a.MD", text)] == [
        ("lines 1-3", "title"),
        ("Top > Code, lines 4-10", "title > Top > Code"),
        ("Top > Underlined, lines 12-15", "title > Top > Underlined"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_as_people_save_it(encoding, newline):
    text = "Dans cette ville, le café coûte 3 € sur la place de la gare.\nC’est déjà très cher pour nous, mais on y va."
    assert [(p.text, p.location) for p in pieces("a.txt", text.replace("\n", newline).encode(encoding))] == [
        (text, "lines 1-2")
    ]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Oven at 180°C for 20 minutes.\nAdd ½ cup sugar.\nStir well.\nServe hot."),
        ("cp1252", "Add ¼ tsp salt and ¾ cup milk."),
        ("cp1252", "Größe;Preis\nKlein;3,50\nGroß;4,00"),
        ("cp1252", "Où est la crème brûlée ?"),
        ("cp1250", "Příliš žluťoučký kůň úpěl ódy."),
        ("cp1250", "Imię,Miasto\nŁukasz,Łódź\nMałgorzata,Kraków"),
        ("cp1251", "Имя;Город\nИван;Москва"),
        ("cp932", "今日はいい天気ですね。"),
    ],
)
def test_short_texts_in_windows_code_pages(encoding, text):
    assert [piece.text for piece in pieces("a.txt", text.encode(encoding))] == [text]


@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["same line\n", "\n", "word " * 70, "x" * 700, "漢字。" * 40, "End. "]), max_size=60))
def test_passages_are_small_verbatim_complete_and_on_their_lines(parts):
    text = "".join(parts)
    lines = text.split("\n")
    covered = set()
    found = pieces("a.txt", text.encode("utf-8-sig"))
    for piece in found:
        numbers = [int(number) for number in re.findall(r"\d+", piece.location)]
        assert piece.text in "\n".join(lines[numbers[0] - 1 : numbers[-1]])
        assert len(piece.text.encode()) <= PASSAGE_BYTES
        covered.update(range(numbers[0], numbers[-1] + 1))
    assert covered >= {number for number, line in enumerate(lines, 1) if line.strip()}
    assert sum(len("".join(piece.text.split())) for piece in found) >= len("".join(text.split()))
