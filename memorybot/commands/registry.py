"""The table of commands, from which help, completion and the manual's command page are made."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from memorybot.chat.state import SessionState
from memorybot.chat.user import CurrentUser
from memorybot.errors import UsageError
from memorybot.events import Events
from memorybot.text import one_line

MODULES = (
    "documents",
    "reading",
    "stores",
    "conversation",
    "facts",
    "search",
    "agenda",
    "history",
    "model",
    "help",
    "general",
)

Run = Callable[[SessionState, str], Events]  # the text after the command's name
Completes = Literal["path", "store", "source", "command", None]


@dataclass(frozen=True)
class Command:
    """A slash command: its names, its help and its function."""

    names: tuple[str, ...]
    takes: str
    summary: str
    run: Run
    completes: Completes
    instant: bool  # it does not wait for start-up
    is_open: bool  # to named users too: it touches only their own memory and settings
    is_lookup: bool  # it is open to named users who have lookups

    @property
    def brief(self) -> str:
        """The first sentence, which fits beside the names in 80 columns."""
        return self.summary.partition(". ")[0].rstrip(".")

    @property
    def usage(self) -> str:
        return f"{self.names[0]} {self.takes}".strip()

    def is_for(self, user: CurrentUser) -> bool:
        return self.is_open or user.is_owner or (self.is_lookup and user.has_lookups)

    def check(self, argument: str) -> None:
        if argument and not self.takes:
            raise UsageError(f"{self.names[0]} takes no argument.", "Type it alone.")
        if not argument and re.sub(r"\[.*?\]", "", self.takes).strip():
            raise UsageError(f"{self.names[0]} needs an argument.", f"Write {self.usage}.")


COMMANDS: list[Command] = []


def command(
    *names: str,
    takes: str = "",
    completes: Completes = None,
    instant: bool = False,
    is_open: bool = False,
    is_lookup: bool = False,
) -> Callable[[Run], Run]:
    """Register a command. Its docstring is its help."""

    def register(run: Run) -> Run:
        COMMANDS.append(Command(names, takes, one_line(run.__doc__ or ""), run, completes, instant, is_open, is_lookup))
        return run

    return register


def all_commands() -> list[Command]:
    """Every command, in the order of MODULES."""
    return sorted(COMMANDS, key=lambda command: MODULES.index(command.run.__module__.rpartition(".")[2]))


def lookup(name: str) -> Command | None:
    return next((command for command in COMMANDS if name.lower() in command.names), None)


def find(name: str) -> Command:
    """The command of that name. The error for an unknown one suggests the nearest."""
    if found := lookup(name):
        return found
    names = [known for command in COMMANDS for known in command.names]
    starting = [known for known in names if len(name) > 2 and known.startswith(name.lower())]
    nearest = starting or difflib.get_close_matches(name.lower(), names, n=1)
    raise UsageError(
        f"There is no command {one_line(name, 24)}.",
        f"Did you mean {nearest[0]}?" if nearest else "See /help, or start with a space to send it as a message.",
    )
