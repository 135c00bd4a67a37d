"""/help and /quit."""

from memorybot.chat.state import SessionState
from memorybot.commands.registry import all_commands, command, find
from memorybot.errors import UsageError
from memorybot.events import Events, Quit, Result, Table

_MORE = "/help COMMAND gives a command's arguments, and says more."
_KEYS = "Tab completes, Alt-Enter adds a line, Ctrl-R searches, Ctrl-C stops an answer."


@command("/help", "/h", "/?", takes="[COMMAND]", completes="command", instant=True, is_open=True)
def show_help(state: SessionState, argument: str) -> Events:
    """List the commands, or explain one."""
    if not argument:
        usable = [command for command in all_commands() if command.is_for(state.user)]
        yield Table(("command", "does"), tuple((" ".join(command.names), command.brief) for command in usable))
        yield Result(f"{_MORE}\n{_KEYS}" if state.user.is_owner else _MORE)
        return
    asked = find("/" + argument.lstrip("/"))
    if not asked.is_for(state.user):
        raise UsageError("That command is only for the owner.", "/help lists what you can use.")
    yield Result(f"{' '.join([*asked.names, asked.takes]).strip()}\n{asked.summary}")


@command("/quit", "/q", instant=True)
def leave(_: SessionState, __: str) -> Events:
    """Leave. Everything is already saved."""
    yield Quit()
