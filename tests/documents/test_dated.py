from datetime import date, timedelta

import pytest

from memorybot import Memorybot
from tests.support.chat import write

YEAR = date.today().year - 1
DAYS = [date(YEAR, month, day) for month in (2, 3, 4) for day in range(1, 7)]


def text_of(day):
    return f"Entry{day:%j}. A note: the dentist is on 3 March." if day.day % 2 == 0 else f"Entry{day:%j}. Swam."


def entries(passages):
    return [date(YEAR, 1, 1) + timedelta(int(one.text.partition("Entry")[2][:3]) - 1) for one in passages]


@pytest.fixture
def bot():
    with Memorybot() as bot:
        yield bot


@pytest.mark.parametrize("place", ["name", "folders", "front matter", "heading"])
def test_a_note_is_found_by_its_date(bot, tmp_path, place):
    for number, day in enumerate(DAYS):
        name, top = {
            "name": (f"{day}.md", ""),
            "folders": (f"{day:%Y/%m/%d}.txt", ""),
            "front matter": (f"n{number}.md", f"---\ncreated: {day}T09:00\n---\n"),
            "heading": (f"n{number}.md", f"## {day:%A, %d %B %Y}\n### Morning\n"),
        }[place]
        write(tmp_path / "notes" / name, top + text_of(day))
    write(tmp_path / "notes" / f"{YEAR - 1}-03-03.md", "Entry001. A year earlier.")
    write(tmp_path / "notes" / "pump.md", "The pump's flange bolts take a torque of 45 Nm.")
    bot.add(tmp_path / "notes")
    for question in ("What did I note on 3 March?", "Was war am 3. März?", f"{YEAR}-03-03"):
        assert entries(bot.search(question, 1)) == [date(YEAR, 3, 3)]
    assert "A year earlier" in bot.search(f"What did I note on March 3, {YEAR - 1}?")[0].text
    assert {day.month for day in entries(bot.search("What did I do in April?", 4))} == {4}
    assert "pump.md" in [one.name for one in bot.search("What torque did the flange bolts need in March?", 2)]


def test_a_renamed_note_has_its_new_date_and_tags_find_all_of_a_note(bot, tmp_path):
    note = write(tmp_path / "notes" / f"{YEAR}-03-03.md", "Swam.")
    write(
        tmp_path / "notes" / "a.md", "---\ntags: [heron]\naliases:\n  - Zephyr\n---\n# A\nOne.\n# B\nSee [[Quay|it]]."
    )
    bot.add(tmp_path / "notes", follow=True)
    assert bot.search("3 March")[0].text == "Swam."
    note.rename(note.with_name(f"{YEAR}-06-09.md"))
    bot.sync()
    assert bot.search("9 June")[0].text == "Swam."
    for query in ("#heron", "Zephyr"):
        assert {one.location for one in bot.search(query, 2)} == {"A, lines 1-7", "B, lines 8-9"}
    assert bot.search("quay")[0].location == "B, lines 8-9"
