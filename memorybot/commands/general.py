"""Commands that the front end carries out: /copy, /edit and /quit."""

from memorybot.chat.state import SessionState
from memorybot.commands.registry import command
from memorybot.errors import UsageError
from memorybot.events import Copy, Edit, Events, Quit
from memorybot.text import printable


@command("/copy")
def copy(state: SessionState, _: str) -> Events:
    """Copy the last answer to the clipboard. It is the Markdown, without citation marks."""
    from memorybot.memory.excerpts import without_marks

    if not (answers := [message for message in state.last_exchange() if message.role == "assistant"]):
        raise UsageError("This conversation has no answer to copy.", "Ask something first, or /resume an earlier one.")
    yield Copy(printable(without_marks(answers[-1])).strip("\n"))


@command("/edit", instant=True)
def edit(state: SessionState, _: str) -> Events:
    """Write a message in your editor. That is $VISUAL or $EDITOR, and an empty file sends nothing."""
    if not state.files.is_at_terminal:
        raise UsageError("/edit opens an editor, so it works only in a terminal.", "Send the message itself instead.")
    yield Edit()


@command("/quit", "/q", instant=True)
def leave(_: SessionState, __: str) -> Events:
    """Leave. Everything is already saved. In a terminal, exit or quit alone does the same."""
    yield Quit()
