import pytest

from memorybot.tools.dates import as_date


@pytest.mark.parametrize(
    "reply", ["in an hour", "tomorrow night", "at 3", "every monday and thursday", "the first of may", "5.1.2030"]
)
def test_a_date_is_passed_on(reply):
    assert as_date(reply) == reply


@pytest.mark.parametrize(
    ("reply", "when"),
    [
        ("in four days", "in 4 days"),
        ("later today", "today"),
        ("Jan. 5", "jan 5"),
        ("tomorrow at 5 p.m.", "tomorrow at 5 pm"),
        ("no due date", "no date"),
        ("No, no date, thanks", "no date"),
        ("actually Friday", "friday"),
        ("No, make it Friday!", "friday"),
        ("Friday please", "friday"),
    ],
)
def test_a_date_is_tidied(reply, when):
    assert as_date(reply) == when


@pytest.mark.parametrize(
    "reply", ["", "2", "two", "no", "ok", "the second one", "not Friday", "Good morning", "What is on today?", "May I?"]
)
def test_other_replies_are_no_date(reply):
    assert as_date(reply) is None
