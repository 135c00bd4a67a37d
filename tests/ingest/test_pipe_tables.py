"""Tables in prose: how they are written, found, cut into passages and read back."""

import pytest

from memorybot.documents.catalog import SourceName
from memorybot.documents.document import Document, location_of, own_text
from memorybot.documents.parts import find_part
from memorybot.documents.reading import read_part
from memorybot.ingest.pipe_tables import cells_of, find_tables, pipe_table
from memorybot.ingest.split import PASSAGE_BYTES, split_sections
from memorybot.storage.sql.passages import StoredPassage
from memorybot.types import Section

ROWS = [["Tree", "Height", "Planted"], *([f"Oak {n}", str(n * 3), f"{1900 + n}"] for n in range(1, 201))]
PROSE = "The wood lies north of the river. " * 50 + "It is old."


def passages(text: str, first_line: int | None = None) -> list[StoredPassage]:
    pieces = split_sections("wood", [Section(text, first_line=first_line)])
    return [StoredPassage(n, 1, n, one.location, one.context, one.text, None) for n, one in enumerate(pieces)]


def read(stored: list[StoredPassage], part: str = "") -> list[str]:
    document = Document(SourceName(1, "wood", "wood"), len(stored), lambda start, stop: stored[start:stop])
    return [block.text for block in read_part(document, find_part(document, part), 1e9, len).blocks]


def test_cells_come_back_as_they_were_written() -> None:
    text = pipe_table([["", "2024", "2024"], ["Shop", "Q1", "Q2"], ["a|b", "", "c\nd"], ["", ""], ["C:\\"]], 2)
    (table,) = find_tables(f"Before\n\n{text}\n\nAfter")
    assert list(map(cells_of, table.lines)) == [
        ["Shop", "2024 Q1", "2024 Q2"],
        ["---"] * 3,
        ["a|b", "", "c d"],
        ["C:\\", "", ""],
    ]
    assert pipe_table([["", " "]]) == ""
    assert pipe_table([["a", "b"]], 0) == "| | |\n| --- | --- |\n| a | b |"


@pytest.mark.parametrize(
    ("text", "tables"),
    [
        ("a | b\n:-- | --:\n1 | 2", 1),
        ("> | a | b |\n> |:-:|---|\n> | 1 | 2 |", 1),
        ("```\na | b\n--|--\n```", 0),
        ("````md\n```\na | b\n--|--\n````\na | b\n--|--", 1),
        ("a | b\n---\n1 | 2", 0),
        ("a | b | c\n--|--", 0),
    ],
)
def test_what_is_a_table(text: str, tables: int) -> None:
    assert len(list(find_tables(text))) == tables


def test_every_passage_of_a_long_table_has_the_header_and_whole_rows() -> None:
    table = pipe_table(ROWS)
    stored = passages(f"{PROSE}\n\nTable 2: Oaks\n\n{table}\n\nIn metres.\n\n{PROSE}")
    with_rows = [one.text for one in stored if "| Oak" in one.text]
    assert len(with_rows) > 3
    assert all("| Tree | Height | Planted |\n" in text and len(text) <= PASSAGE_BYTES for text in with_rows)
    assert [line for text in with_rows for line in text.split("\n") if "| Oak" in line] == table.split("\n")[2:]
    assert "Table 2: Oaks\n\n| Tree" in with_rows[0]
    assert "2100 |\n\nIn metres." in with_rows[-1]
    assert table in "\n".join(read(stored))
    assert read(stored, "passage 4")[0].count("| Tree |") == 1


def test_a_short_table_is_never_cut() -> None:
    table = pipe_table(ROWS[:30])
    for length in range(0, 1500, 170):
        assert any(table in one.text for one in passages(f"{PROSE[:length]}\n\n{table}\n\n{PROSE}"))


@pytest.mark.parametrize(("form", "dashes"), [("{:12} | {:8} | {}", ":-- | --: | :-:"), ("|{}|{}|{}|", "|-|-|-|")])
def test_markdown_lines_are_cited_and_read_as_the_file_has_them(form: str, dashes: str) -> None:
    lines = [form.format(*ROWS[0]), dashes, *(form.format(*row) for row in ROWS[1:])]
    stored = passages("\n".join(lines), first_line=1)
    for passage in stored:
        at = location_of(passage)
        assert "Height" in passage.text
        assert own_text(passage.text, at).split("\n") == lines[at.first - 1 : at.last]
    assert "\n".join(read(stored)).split("\n") == lines
    assert read(stored, "100-103") == ["\n".join(lines[99:103])]


def test_a_header_above_tight_dashes_is_not_taken_for_a_repeated_one() -> None:
    assert read(passages(f"{PROSE}\n\n" + "|a|b|\n|-|-|\n" + "|1|2|\n" * 300))[0].count("|a|b|") == 1


@pytest.mark.parametrize("first_line", [None, 1])
def test_a_very_wide_row_is_cut_between_cells_under_their_own_names(first_line: int | None) -> None:
    names = ["Who", *(f"Question {n}" for n in range(1, 301))]
    table = pipe_table([names, *([who, *(f"{who}{n}" * (n % 7 > 0) for n in range(1, 301))] for who in ("Ann", "Bo"))])
    stored = passages(table, first_line)
    (text,) = [one.text for one in stored if "Bo250" in one.text]
    header, _, row = map(cells_of, text.split("\n"))
    assert (row[0], header[row.index("Bo250")]) == ("Bo", "Question 250")
    assert max(len(one.text) for one in stored) <= PASSAGE_BYTES
    assert " ".join(read(stored)).split() == table.split()


def test_a_very_long_cell_is_cut_under_its_name() -> None:
    table = pipe_table([["Tree", "Story", "Age"], ["Elm", PROSE * 2, "90"], ["Ash", "None", "12"]])
    stored = passages(table)
    assert all("Story" in one.text and "| Elm |" in one.text for one in stored if "river" in one.text)
    assert " ".join(read(stored)).split() == table.split()
