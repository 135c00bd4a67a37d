"""The parts of one session, held together for the turn and the commands."""

from dataclasses import replace
from typing import TYPE_CHECKING

from memorybot.chat.attached_files import AttachedFiles
from memorybot.chat.last_turn import LastTurn
from memorybot.chat.upkeep import Upkeep
from memorybot.chat.user import CurrentUser, Resume
from memorybot.dialog import Dialog
from memorybot.events import Events, Notice
from memorybot.services.search import open_library
from memorybot.types import Message
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.documents.library import Library


class SessionState:
    """Who and where, the open question, the last turn, the attached files, and the work after a turn."""

    def __init__(
        self,
        workspace: Workspace,
        user: str,
        store: str | None,
        resume: Resume,
        interactive: bool,
        lookups: bool = False,
    ) -> None:
        self.workspace = workspace
        self.last_turn = LastTurn()
        self.files = AttachedFiles(workspace)
        self.user = CurrentUser(workspace, user, store, resume, lookups, on_leave=self._leave_conversation)
        self.dialog = Dialog(interactive)
        self.upkeep = Upkeep(workspace, user)
        self.uses_memory = True  # its turns send facts and notes
        self.is_recorded = True
        self.has_person = False  # who types in a terminal or the page, as against a pipe or a program

    def restrict(self, *, docs: bool, memory: bool, save: bool) -> None:
        """Go without the documents, the memory or the record in this session. The saved preferences stay."""
        usual = self.user.preferences
        self.user.preferences = replace(
            usual, passages=usual.passages if docs else 0, conversations=usual.conversations if memory else 0
        )
        self.uses_memory, self.is_recorded = memory, save

    def follow_store(self) -> None:
        """Take up a rename or deletion of the store. The owner gets it as news; callers do not know stores' names."""
        if (news := self.user.follow_store()) and self.user.is_owner:
            self.upkeep.tell(Notice(news))

    def library(self) -> "Library":
        """The documents that this session may see now."""
        user = self.user
        return open_library(self.workspace, user.id, user.store_name, self.files.all, has_lookups=user.has_lookups)

    def restore_files(self) -> Events:
        """Read again the files that were attached to this conversation in an earlier run."""
        from memorybot.memory.citations import Citations

        yield from self.files.restore(Citations.of_last(self.last_exchange()).files)

    def last_messages(self, limit: int) -> list[Message]:
        return self.workspace.memory.conversations.last_messages(self.user.conversation, limit)

    def last_exchange(self) -> list[Message]:
        """The last two messages, apart from those that got no answer."""
        return self.workspace.memory.conversations.last_messages(self.user.conversation, 2, unanswered=False)

    def unanswered_message(self) -> Message | None:
        """The last message on record, if it got no answer."""
        return next((message for message in self.last_messages(1) if message.status == "unanswered"), None)

    def _leave_conversation(self) -> None:
        self.last_turn.end_conversation()
        self.files.clear()
