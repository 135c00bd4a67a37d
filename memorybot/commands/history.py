"""/import, /learn and /export."""

import os
from pathlib import Path

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import whole_argument
from memorybot.commands.registry import command
from memorybot.events import Events
from memorybot.services.history import export_history, import_history


@command("/import", takes="PATH", completes="path")
def import_command(state: SessionState, argument: str) -> Events:
    """Take in old chats. It reads a ChatGPT or Claude export, JSON Lines, or a Node.js memorybot's folder."""
    yield from import_history(state.workspace, state.user.store_name, _path(argument), state.dialog)


@command("/learn")
def learn_command(state: SessionState, argument: str) -> Events:
    """Learn facts about you from imported chats. It shows the tokens that it will send, and asks first."""
    from memorybot.chat.learning import learn_from_imports

    yield from learn_from_imports(state.workspace, state.dialog)


@command("/export", takes="PATH", completes="path")
def export_command(state: SessionState, argument: str) -> Events:
    """Write your conversations and facts to a file. The format is JSON Lines."""
    yield from export_history(state.workspace, _path(argument), state.dialog)


def _path(argument: str) -> Path:
    return Path(os.path.expanduser(whole_argument(argument)))
