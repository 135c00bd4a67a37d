"""The calendar: what is due, and adding, moving and completing tasks."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Literal

from memorybot.config import Settings
from memorybot.errors import ToolError
from memorybot.models.schemas import StrictModel
from memorybot.text import count, one_line
from memorybot.tools.dates import NO_DATE, as_date
from memorybot.tools.matching import with_task
from memorybot.tools.steps import Ask, Step, Tool, Write
from memorybot.tools.todoist import Task, Todoist

_REPORTED = 25


class Order(StrictModel):
    action: Literal["list", "add", "move", "complete"]
    task: str
    when: str
    first_day: str
    last_day: str


def configure(settings: Settings) -> Tool | None:
    if not (token := settings.values.get("TODOIST_API_TOKEN")):
        return None
    purpose = "the user's tasks, reminders and appointments: say what is due, add, move or complete one"
    return Tool("calendar", purpose, Order, partial(_act, Todoist(token)))


def due_between(todoist: Todoist, first: date, last: date) -> list[Task]:
    """The tasks that are due in these days, and the overdue ones if the days begin by today."""
    today = date.today()
    days = (last - today).days
    # A day more than needed, in case Todoist's time zone is behind this one.
    found = todoist.tasks("today | overdue" if days <= 0 else f"{days + 2} days | overdue")
    wanted = [task for task in found if task.day and (first <= today or first <= task.day) and task.day <= last]
    return sorted(wanted, key=lambda task: task.due)


def _act(todoist: Todoist, order: Order) -> Step:
    if order.action == "list":
        return _report(todoist, order.first_day, order.last_day)
    title, when = one_line(order.task, 500), one_line(order.when, 150)
    if not title:
        raise ToolError("The request names no task.", "Say which one you mean.")
    if order.action == "add":

        def add(when: str) -> Write:
            return Write(f'Add "{title}", due {when or "on no date"}?', lambda: f"Added {todoist.add(title, when)}.")

        return _with_date(f'When is "{title}" due?', when, add)

    def complete(task: Task, remark: str) -> Write:
        def run() -> str:
            todoist.complete(task)
            return f"Completed {task}."

        return Write(f"{remark}Complete {task}?", run)

    def move(task: Task, remark: str) -> Ask:
        def to(when: str) -> Write:
            ends = " That replaces its recurrence." * task.is_recurring
            question = f"{remark}Move {task} to {when or NO_DATE}?{ends}"
            return Write(question, lambda: f"Moved {todoist.move(task, when)}.")

        return _with_date(f"{remark}Move {task} to when?", when, to)

    return with_task(todoist.tasks(), title, move if order.action == "move" else complete)


def _report(todoist: Todoist, first_day: str, last_day: str) -> str:
    try:
        first = date.fromisoformat(first_day) if first_day else date.today()
        first, last = sorted([first, date.fromisoformat(last_day) if last_day else first])
    except ValueError:
        raise ToolError("The days to look at were not understood.", "Try /agenda.") from None
    tasks = due_between(todoist, first, last)
    in_range = [task for task in tasks if task.day and task.day >= first]
    earlier = [task for task in tasks if task.day and task.day < first]
    lines = [f"{task}{', overdue' * task.is_overdue}" for task in [*in_range, *earlier][:_REPORTED]]
    # A tight budget cuts lines from the end, so the first one has to be true by itself.
    overdue = f", and {len(earlier)} overdue from before" * bool(earlier)
    cut = " If fewer follow, say that /agenda lists them all." * bool(tasks)
    return "\n".join(
        [f"Looked up what is due from {first} to {last}: {count(len(in_range), 'task')}{overdue}.{cut}", *lines]
    )


def _with_date(question: str, known: str, then: Callable[[str], Write]) -> Ask:
    choices = ("today", "tomorrow", NO_DATE)
    return Ask(question, as_date, lambda when: then("" if when == NO_DATE else when), choices, known or None)
