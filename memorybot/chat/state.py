"""The parts of one session, held together for the turn and the commands."""

from memorybot.chat.last_turn import LastTurn
from memorybot.chat.upkeep import Upkeep
from memorybot.chat.user import CurrentUser, Resume
from memorybot.dialog import Dialog
from memorybot.workspace import Workspace


class SessionState:
    """Who and where, the open question, the last turn, and the work after it. It has no behaviour of its own."""

    def __init__(self, workspace: Workspace, user: str, store: str | None, resume: Resume, interactive: bool) -> None:
        self.workspace = workspace
        self.last_turn = LastTurn()
        self.user = CurrentUser(workspace, user, store, resume, on_leave=self.last_turn.end_conversation)
        self.dialog = Dialog(interactive)
        self.upkeep = Upkeep(workspace, user)
