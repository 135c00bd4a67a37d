"""The calendar: what is due, and adding, moving and completing tasks."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

from memorybot.config import Settings
from memorybot.errors import ToolError
from memorybot.models.schemas import TEXT, one_of, record_of
from memorybot.text import count, one_line
from memorybot.tools.steps import Ask, Step, Tool, Write
from memorybot.tools.todoist import Task, Todoist

_REPORTED = 25
_CHOICES = 9
_ORDER = record_of(
    action=one_of("list", "add", "move", "complete"), task=TEXT, when=TEXT, first_day=TEXT, last_day=TEXT
)
_DAY = r"""today|tonight|tomorrow|(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|(?:week|work)days?
    |weekend|(?:day|week|month|year|hour|minute)s?|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?
    |aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|morning|afternoon|evening|noon
    |\d+(?:[-/.:]\d+)+(?:[ap]m)?|\d+(?:[ap]m|st|nd|rd|th)"""
_BETWEEN = r"on|at|in|by|the|of|a|next|this|every|other|end|after|one|two|three|[ap]m|\d+"


def configure(settings: Settings) -> Tool | None:
    if not (token := settings.values.get("TODOIST_API_TOKEN")):
        return None
    purpose = "the user's tasks, reminders and appointments: say what is due, add, move or complete one"
    return Tool("calendar", purpose, _ORDER, partial(_act, Todoist(token)))


def due_between(todoist: Todoist, first: date, last: date) -> list[Task]:
    """From today or earlier on, that includes what is overdue."""
    today = date.today()
    days = (last - today).days
    # A day more than needed, in case Todoist's time zone is behind this one.
    found = todoist.tasks("today | overdue" if days <= 0 else f"{days + 2} days | overdue")
    wanted = [task for task in found if task.day and (first <= today or first <= task.day) and task.day <= last]
    return sorted(wanted, key=lambda task: task.due)


def _act(todoist: Todoist, order: dict[str, Any]) -> Step:
    if order["action"] == "list":
        return _report(todoist, order["first_day"], order["last_day"])
    title, when = one_line(order["task"], 500), one_line(order["when"], 150)
    if not title:
        raise ToolError("The request names no task.", "Say which one you mean.")
    if order["action"] == "add":

        def add(when: str) -> Write:
            return Write(f'Add "{title}", due {when or "on no date"}?', lambda: f"Added {todoist.add(title, when)}.")

        return add(when) if when else _ask_when(f'When is "{title}" due?', add)

    def complete(task: Task) -> Write:
        def run() -> str:
            todoist.complete(task)
            return f"Completed {task}."

        return Write(f"Complete {task}?", run)

    def move(task: Task) -> Ask | Write:
        def to(when: str) -> Write:
            ends = " That replaces its recurrence." * task.is_recurring
            return Write(f"Move {task} to {when or 'no date'}?{ends}", lambda: f"Moved {todoist.move(task, when)}.")

        return to(when) if when else _ask_when(f"Move {task} to when?", to)

    return _with_task(todoist, title, move if order["action"] == "move" else complete)


def _report(todoist: Todoist, first_day: str, last_day: str) -> str:
    try:
        first = date.fromisoformat(first_day) if first_day else date.today()
        first, last = sorted([first, date.fromisoformat(last_day) if last_day else first])
    except ValueError:
        raise ToolError("The days to look at were not understood.", "Try /agenda.") from None
    tasks = due_between(todoist, first, last)
    listed = [*map(str, tasks[:_REPORTED]), *[f"and {len(tasks) - _REPORTED} more"] * (len(tasks) > _REPORTED)]
    return "\n".join([f"Looked up what is due from {first} to {last}: {count(len(tasks), 'task')}.", *listed])


def _with_task(todoist: Todoist, name: str, then: Callable[[Task], Ask | Write]) -> Step:
    from memorybot.stores.terms import terms

    wanted = set(terms(name))
    shared = {task: len(wanted & set(terms(task.title))) for task in todoist.tasks()}
    most = max(shared.values(), default=0)
    found = [task for task in shared if one_line(task.title).casefold() == name.casefold()]
    found = found or [task for task in shared if 0 < shared[task] == most]
    if not found:
        return f'Found no open task like "{name}". Nothing was changed.'
    if len(found) == 1:
        return then(found[0])
    found = sorted(found, key=lambda task: task.due)
    numbers = tuple(str(number) for number in range(1, min(len(found), _CHOICES) + 1))
    lines = [f"{number}. {task}" for number, task in zip(numbers, found, strict=False)]
    question = "\n".join([*lines, f"Which one of {len(found)}?"])
    return Ask(question, "|".join(numbers), lambda number: then(found[int(number[0]) - 1]), numbers)


def _ask_when(question: str, then: Callable[[str], Write]) -> Ask:
    return Ask(
        question, _as_date, lambda when: then("" if when == "no date" else when), ("today", "tomorrow", "no date")
    )


def _as_date(text: str) -> str | None:
    """Todoist reads the date. This only tells one from a change of subject."""
    when = text.lower().rstrip(".!")
    words = re.split(r"[\s,]+", when)
    others = [word for word in words if not re.fullmatch(_DAY, word, re.VERBOSE)]
    is_date = len(others) < len(words) <= 8 and all(re.fullmatch(_BETWEEN, word) for word in others)
    return when if is_date or when == "no date" else None
