"""The work after a turn. It never delays a turn or an exit, and the next start picks up what is left."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from memorybot.background import Background
from memorybot.errors import MemorybotError, ProviderError, describe_os_error
from memorybot.events import Event, Events, Notice, Progress
from memorybot.types import Conversation
from memorybot.workspace import Workspace

_EXCHANGES_PER_CALL = 5
_CALLS_PER_RUN = 3  # a long backlog is worked off a little at a time
_PAUSE_AFTER_FAILURE_SECONDS = 300


class Upkeep:
    """One session's background jobs: indexing new messages, and learning from them. Their events wait in `news`."""

    def __init__(self, workspace: Workspace, user: str) -> None:
        self.news: deque[Event] = deque()
        self.on_news: Callable[[], None] = lambda: None  # called in upkeep's thread
        self._workspace = workspace
        self._user = user
        self._lock = threading.Lock()
        self._jobs: dict[Callable[[], Events], Background] = {}
        self._wanted: dict[Callable[[], Events], bool] = {}  # the running jobs, and whether each is to run again
        self._paused_until = 0.0

    def start(self) -> None:
        """Start both jobs, or have them run again. They are apart so that indexing does not wait for a chat call."""
        with self._lock:
            for work in (self._index, self._learn):
                is_running = work in self._wanted
                self._wanted[work] = True
                if not is_running:
                    self._jobs[work] = self._workspace.run_in_background(self._repeat(work))

    def take(self) -> Events:
        while self.news:
            yield self.news.popleft()

    def wait(self) -> None:
        for job in list(self._jobs.values()):
            job.wait()

    def _repeat(self, work: Callable[[], Events]) -> Events:
        try:
            while self._is_wanted(work):
                try:
                    for event in work():
                        if not isinstance(event, Progress):
                            self.tell(event)
                        yield Progress("Upkeep")  # at which it can be cancelled
                except (MemorybotError, OSError) as error:
                    cause = describe_os_error(error) if isinstance(error, OSError) else error
                    self.tell(Notice(str(cause), cause))
        except BaseException:
            self._wanted.pop(work, None)
            raise

    def _is_wanted(self, work: Callable[[], Events]) -> bool:
        with self._lock:
            if wanted := self._wanted.pop(work):
                self._wanted[work] = False
            return wanted

    def tell(self, event: Event) -> None:
        self.news.append(event)
        self.on_news()

    def _index(self) -> Events:
        workspace, memory = self._workspace, self._workspace.memory
        memory.follow_erasures()
        with memory.indexing:
            yield from memory.split_messages()
            # Nothing is lost when this fails, and a search that is affected says so itself.
            with suppress(ProviderError):
                if not memory.corpus.embedding.backlog.cost_to_confirm(workspace.tokens):
                    yield from memory.corpus.embedding.backlog.run()
            yield from (event for event in memory.corpus.catch_up() if isinstance(event, Progress))

    def _learn(self) -> Events:
        if time.time() < self._paused_until:
            return
        try:
            yield from catch_up(self._workspace, self._user)
        except MemorybotError as error:
            if not self._paused_until:
                yield Notice(
                    f"The summary, facts and notes will be brought up to date later. {error}", error, quiet=True
                )
            self._paused_until = time.time() + _PAUSE_AFTER_FAILURE_SECONDS


def is_due(workspace: Workspace, user: str) -> bool:
    """Whether upkeep has something to ask the model."""
    return workspace.settings.upkeep and bool(
        workspace.memory.facts.record.pending(user) or next(_due_conversations(workspace, user), None)
    )


def catch_up(workspace: Workspace, user: str) -> Events:
    """Judge remembered lines and read the conversations that are due, unless another process is doing so."""
    if not is_due(workspace, user):
        return
    from memorybot.chat.extraction import learn
    from memorybot.chat.judging import judge

    if not (lock := workspace.memory.lock_upkeep(user)):
        return
    try:
        for _ in range(_CALLS_PER_RUN):
            yield from judge(workspace, user)
        for conversation, has_ended in islice(_due_conversations(workspace, user), _CALLS_PER_RUN):
            yield from learn(workspace, conversation, has_ended, 4 * _EXCHANGES_PER_CALL)
    finally:
        lock.release()


def _due_conversations(workspace: Workspace, user: str) -> Iterator[tuple[Conversation, bool]]:
    """The conversations that have ended or have enough unread exchanges, each with whether it has ended."""
    for conversation, count in workspace.memory.summaries.waiting(user):
        if (has_ended := workspace.memory.has_ended(conversation)) or count >= _EXCHANGES_PER_CALL:
            yield conversation, has_ended
