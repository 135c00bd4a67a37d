"""/agenda: the calendar, with no model call."""

from datetime import date, timedelta

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import whole_number
from memorybot.commands.registry import command
from memorybot.errors import SettingsError
from memorybot.events import Events, Result, Table

_DAYS = {"": (0, 0), "today": (0, 0), "tomorrow": (1, 1), "week": (0, 6)}


@command("/agenda", takes="[today|tomorrow|week|DAYS]")
def agenda(state: SessionState, argument: str) -> Events:
    """Show what is due in Todoist. Today includes what is overdue, and DAYS counts from today."""
    from memorybot.tools import calendar
    from memorybot.tools.deadline import Deadline
    from memorybot.tools.todoist import Todoist

    settings = state.workspace.settings
    if (tool := calendar.configure(settings)) is None:
        raise SettingsError("TODOIST_API_TOKEN is not set.", f"Copy it from Todoist's settings to {settings.env_file}.")
    span = _DAYS.get(argument.lower()) or (0, whole_number(argument.removesuffix(" days"), "DAYS", 1, 366) - 1)
    first, last = (date.today() + timedelta(days) for days in span)
    todoist = Todoist(settings.values["TODOIST_API_TOKEN"])
    tasks = yield from Deadline(tool).wait_for(lambda: calendar.due_between(todoist, first, last))
    rows = [(task.due + ", overdue" * task.is_overdue, task.title) for task in tasks]
    yield Table(("due", "task"), tuple(rows)) if rows else Result("Nothing is due.")
