"""/import, /learn and /export."""

import os
from pathlib import Path

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import take_options, whole_argument
from memorybot.commands.registry import command
from memorybot.errors import UsageError
from memorybot.events import Events
from memorybot.services.followed_history import follow_history, show_histories, unfollow_history
from memorybot.services.history import export_history, import_history


@command("/import", takes="[--follow|--unfollow] PATH", completes="path")
def import_command(state: SessionState, argument: str) -> Events:
    """Take in old chats. They are other assistants' exports or transcripts. --follow alone lists what is followed."""
    options, name = take_options(argument, "/import", (), ("--follow", "--unfollow"))
    path = Path(os.path.expanduser(name))
    if len(options) > 1 or not (name or "--follow" in options):
        raise UsageError("/import takes a path, and either --follow or --unfollow.", "Write /import --follow FOLDER.")
    if not name:
        yield from show_histories({one.path: one.store for one in state.workspace.memory.histories.all()})
    elif "--unfollow" in options:
        yield from unfollow_history(state.workspace, path)
    else:
        take_in = follow_history if options else import_history
        yield from take_in(state.workspace, state.user.store_name, path, state.dialog)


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
