from datetime import date

import pytest

from memorybot.memory.periods import periods_in

TODAY = date(2025, 1, 15)  # a Wednesday


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("yesterday", "2025-01-14", "2025-01-14"),
        ("the day before yesterday", "2025-01-13", "2025-01-13"),
        ("three days ago", "2025-01-12", "2025-01-12"),
        ("2 months ago", "2024-11-01", "2024-11-30"),
        ("Last week", "2025-01-06", "2025-01-12"),
        ("last weekend", "2025-01-11", "2025-01-12"),
        ("in the past month", "2024-12-01", "2025-01-15"),
        ("last year", "2024-01-01", "2024-12-31"),
        ("last Wednesday", "2025-01-08", "2025-01-08"),
        ("on Monday", "2025-01-13", "2025-01-13"),
        ("last March", "2024-03-01", "2024-03-31"),
        ("last January", "2024-01-01", "2024-01-31"),
        ("in february 2024", "2024-02-01", "2024-02-29"),
        ("on the 8th of May, 2023", "2023-05-08", "2023-05-08"),
        ("May 8, 2023", "2023-05-08", "2023-05-08"),
        ("2023-05-08", "2023-05-08", "2023-05-08"),
        ("in 2021", "2021-01-01", "2021-12-31"),
    ],
)
def test_a_period_is_read(text, first, last):
    assert periods_in(f"What happened {text}?", TODAY) == [(date.fromisoformat(first), date.fromisoformat(last))]


def test_a_month_without_its_year_is_that_of_any_recent_year():
    assert {(date(year, 6, 1), date(year, 6, 30)) for year in (2020, 2024)} < set(periods_in("in June", TODAY))


@pytest.mark.parametrize("text", ["May I march on?", "31 February 2024", "0000-00-00", "the last page", "port 2024"])
def test_other_words_name_no_period(text):
    assert periods_in(text, TODAY) == []
