"""Searches for a message while it is being typed, so that its turn can go straight to the model."""

from contextlib import closing
from datetime import datetime

from memorybot.background import Background
from memorybot.chat.state import SessionState
from memorybot.events import Events, Progress
from memorybot.types import Message

_LONGEST = 2_000  # characters. A longer text would take too long at every pause
_ATTEMPTS = 3  # upkeep may be indexing the last exchange, and each of its writes voids the results


class SearchAhead:
    """One session's searches ahead, one at a time in a thread. They show nothing, and no text leaves the process."""

    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._job: Background | None = None

    def start(self, text: str) -> None:
        """Search for this text once the running search has ended."""
        if len(text) <= _LONGEST:
            if self._job:
                self._job.cancel()
            self._job = self._state.workspace.run_in_background(self._work(text, self._job))

    def wait(self) -> None:
        """Wait for the last search. Its failure is ignored: the turn then searches itself, and reports its own."""
        if self._job:
            self._job.wait()

    def _work(self, text: str, before: Background | None) -> Events:
        if before:
            before.wait()
        for _ in range(_ATTEMPTS):
            yield Progress("Searching")  # at which it can be cancelled
            if self._search(text):
                return

    def _search(self, text: str) -> bool:
        """Returns whether there is no use in trying again."""
        from memorybot.chat.context import TurnContext
        from memorybot.storage.sql.waiting import waiting_at_most

        state, workspace = self._state, self._state.workspace
        # Opening a store that another session has just renamed would create it again.
        if not (workspace.backends.is_embedded and workspace.stores.has(state.user.store_name)):
            return True
        with waiting_at_most():  # the turn may wait longer, since it says for what
            context = TurnContext(state, Message("user", text, datetime.now().astimezone()), 0, is_sent=False)
            with closing(context.search_ahead()) as steps:
                try:
                    next(steps)
                except StopIteration as stop:
                    return bool(stop.value)
        return True  # an event means something to tell or long work to do, and both are for the turn
