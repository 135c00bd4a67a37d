from datetime import date

import pytest

from memorybot.dates.days import day_keywords, days_in, period_keywords


@pytest.mark.parametrize(
    "label",
    """2026-03-14.md|2026_03_14|2026.03.14|2026-3-14|20260314.md|202603140915 Idea|IMG_20260314_091500|14.03.2026.txt
    |14-03-2026|03-14-2026|14 March 2026|March 14th, 2026.md|2026-Mar-14|14-Mar-2026|march-14-2026|14. März 2026
    |standup-2026-03-14-team|"2026-03-14T23:30:00+01:00"|[[2026-03-14]]|2026年3月14日|2026-03-14-09-15|Mar 14th, 2026
    """.split("|"),
)
def test_the_spellings_of_a_day(label):
    assert days_in(label) == [date(2026, 3, 14)]


@pytest.mark.parametrize("label", ["3 March", "March 2026", "2026-02-31", "v2026.1", "id 920260314", "a20260314f"])
def test_no_day_without_all_its_parts(label):
    assert days_in(label) == []


def test_an_ambiguous_day_has_both_readings():
    assert days_in("03-04-2026") == [date(2026, 3, 4), date(2026, 4, 3)]


def test_a_period_has_a_keyword_of_each_of_its_days_and_of_no_other():
    keywords = set(period_keywords((date(2026, 1, 30), date(2026, 3, 1))))
    days = [date(2026, 1, 29), date(2026, 1, 30), date(2026, 2, 14), date(2026, 3, 1), date(2026, 3, 2)]
    assert [day for day in days if keywords & set(day_keywords([day]).split())] == days[1:4]
