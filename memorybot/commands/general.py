"""/help and /quit."""

from memorybot.chat.state import ChatState
from memorybot.commands.registry import all_commands, command, find
from memorybot.errors import UsageError
from memorybot.events import Events, Quit, Result, Table

_KEYS = "Tab completes. Alt-Enter adds a line. Ctrl-R searches history. Ctrl-C stops an answer. Ctrl-D quits."


@command("/help", "/h", "/?", takes="[COMMAND]", completes="command", instant=True, is_open=True)
def show_help(state: ChatState, argument: str) -> Events:
    """List the commands, or explain one."""
    commands = [find("/" + argument.lstrip("/"))] if argument else all_commands()
    if not (commands := [command for command in commands if command.is_open or state.is_owner]):
        raise UsageError("That command is only for the owner.", "/help lists what you can use.")
    rows = [(f"{' '.join(command.names)} {command.takes}".strip(), command.summary) for command in commands]
    yield Table(("command", "does"), tuple(rows))
    if not argument and state.is_owner:
        yield Result(_KEYS)


@command("/quit", "/q", instant=True)
def leave(_: ChatState, __: str) -> Events:
    """Leave. Everything is already saved."""
    yield Quit()
