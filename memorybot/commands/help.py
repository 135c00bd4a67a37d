"""/help: the commands in groups, the everyday ones first."""

import textwrap
from collections.abc import Mapping, Sequence

from memorybot.chat.state import SessionState
from memorybot.commands.registry import Command, command, find
from memorybot.errors import UsageError
from memorybot.events import Events, Result

GROUPS = {
    "Everyday": "/add-docs /remember /new /copy /edit /help /quit",
    "Documents": "/sources /open /search /read /summarize /follow /add-url /add-youtube /remove /sync /reindex",
    "Memory": "/recall /facts /notes /forget /private /reset /agenda",
    "History": "/resume /logs /import /learn /export",
    "Answers": "/retry /why /usage /setup /model /think /context-config /memory-config /toggle-window-memory",
    "Stores": "/change-context-store /list-context-stores /rename-store /delete-store",
}
_COLUMNS = 80
_MORE = "/help COMMAND gives a command's arguments, and says more."
_MORE_OR_ALL = "/help COMMAND explains one, and /help all gives each a line."
_KEYS = "Tab completes, Alt-Enter adds a line, Ctrl-R searches, Ctrl-C stops an answer."

Groups = Mapping[str, Sequence[Command]]


@command("/help", "/h", "/?", takes="[COMMAND]", completes="command", instant=True, is_open=True)
def show_help(state: SessionState, argument: str) -> Events:
    """List the commands, or explain one. /help all gives each a line."""
    if argument.lower() not in ("", "all"):
        asked = find("/" + argument.lstrip("/"))
        if not asked.is_for(state.user):
            raise UsageError("That command is only for the owner.", "/help lists what you can use.")
        yield Result(f"{' '.join([*asked.names, asked.takes]).strip()}\n{asked.summary}")
        return
    groups = {
        title: usable
        for title, names in GROUPS.items()
        if (usable := [one for one in map(find, names.split()) if one.is_for(state.user)])
    }
    if state.files.is_at_terminal and not argument:
        yield Result(f"{_one_screen(groups)}\n{_MORE_OR_ALL}\n{_KEYS}")
    else:
        described = "\n\n".join(_described(title, commands) for title, commands in groups.items())
        yield Result(f"{described}\n\n{_MORE}\n{_KEYS}" if state.user.is_owner else f"{described}\n\n{_MORE}")


def _one_screen(groups: Groups) -> str:
    """The first group described, and the others by name, so that the first does not scroll off 24 lines."""
    first, *others = groups
    indent = max(map(len, others)) + 2
    named = [
        textwrap.fill(
            " ".join(name for one in groups[title] for name in one.names),
            _COLUMNS,
            initial_indent=title.ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
        for title in others
    ]
    return "\n".join([_described(first, groups[first]), *named])


def _described(title: str, commands: Sequence[Command]) -> str:
    briefs = {" ".join(one.names): one.brief for one in commands}
    width = max(map(len, briefs))
    return "\n".join([title, *(f"  {names:<{width}}  {brief}" for names, brief in briefs.items())])
