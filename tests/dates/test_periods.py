from datetime import date

import pytest

from memorybot.dates.periods import periods_in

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
        ("last Sunday", "2025-01-12", "2025-01-12"),
        ("last may", "2024-05-01", "2024-05-31"),
        ("am 8.5.2023", "2023-05-08", "2023-05-08"),
        ("am 8. Mai 2023", "2023-05-08", "2023-05-08"),
        ("im März 2024", "2024-03-01", "2024-03-31"),
        ("letzten März", "2024-03-01", "2024-03-31"),
        ("gestern", "2025-01-14", "2025-01-14"),
        ("vorgestern", "2025-01-13", "2025-01-13"),
        ("letzte Woche", "2025-01-06", "2025-01-12"),
        ("in letzter Woche", "2025-01-06", "2025-01-12"),
        ("letzten Sonntag", "2025-01-12", "2025-01-12"),
        ("am Montag", "2025-01-13", "2025-01-13"),
        ("vor 3 Tagen", "2025-01-12", "2025-01-12"),
        ("el 8 de mayo de 2023", "2023-05-08", "2023-05-08"),
        ("la semaine dernière", "2025-01-06", "2025-01-12"),
        ("вчера", "2025-01-14", "2025-01-14"),
        ("我们昨天聊了什么", "2025-01-14", "2025-01-14"),
        ("在2023年5月8日", "2023-05-08", "2023-05-08"),
        ("in the last 5 days", "2025-01-10", "2025-01-15"),
        ("over the past two weeks", "2024-12-30", "2025-01-15"),
        ("in March last year", "2024-03-01", "2024-03-31"),
        ("in March of 2022", "2022-03-01", "2022-03-31"),
        ("on Dec. 20, 2024", "2024-12-20", "2024-12-20"),
        ("between 28 November and 5 December 2024", "2024-11-28", "2024-12-05"),
        ("from 2024-03-01 to 2024-03-09", "2024-03-01", "2024-03-09"),
        ("from March to May 2023", "2023-03-01", "2023-05-31"),
        ("vom 3. bis 7. Juni 2024", "2024-06-03", "2024-06-07"),
        ("between Monday and Tuesday", "2025-01-13", "2025-01-14"),
        ("on the way from Rome to Pisa yesterday", "2025-01-14", "2025-01-14"),
        ("vor zwei Wochen", "2024-12-30", "2025-01-05"),
        ("hace tres días", "2025-01-12", "2025-01-12"),
        ("vergangene Woche", "2025-01-06", "2025-01-12"),
        ("letztes Wochenende", "2025-01-11", "2025-01-12"),
        ("25/12/2023", "2023-12-25", "2023-12-25"),
    ],
)
def test_a_period_is_read(text, first, last):
    assert periods_in(f"What happened {text}?", TODAY) == [(date.fromisoformat(first), date.fromisoformat(last))]


def test_a_month_without_its_year_is_that_of_any_recent_year():
    assert {(date(year, 6, 1), date(year, 6, 30)) for year in (2020, 2024)} < set(periods_in("in June", TODAY))


@pytest.mark.parametrize(
    ("text", "day"), [("Dec 20", date(2024, 12, 20)), ("am 3.12.", date(2024, 12, 3)), ("29 Feb", date(2024, 2, 29))]
)
def test_a_day_without_its_year_is_that_of_any_recent_year(text, day):
    assert (day, day) in periods_in(text, TODAY)


def test_a_date_with_slashes_is_read_both_ways():
    assert [first for first, _ in periods_in("5/8/2023", TODAY)] == [date(2023, 5, 8), date(2023, 8, 5)]


@pytest.mark.parametrize(
    "text",
    [
        *("May I march on?", "31 February 2024", "0000-00-00", "the last page", "port 2024"),
        *("this may help", "Logging in may fail", "step 2 may take long", "version 1.2.3", "Was steht hier?"),
        *("a prayer for a player", "31.2.2024", "I believe in Jan", "from Rome to Pisa", "between 3 and 5"),
    ],
)
def test_other_words_name_no_period(text):
    assert periods_in(text, TODAY) == []
