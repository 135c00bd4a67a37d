"""The work after a turn. It never delays a turn or an exit, and the next start picks up what is left."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from memorybot.background import Background
from memorybot.chat.upkeep_failures import CONTENT_ERRORS, COUNTED_ERRORS, FailedRuns, Failures
from memorybot.errors import MemorybotError, ProviderBusyError, ProviderError, UsageError, describe_os_error
from memorybot.events import Event, Events, Notice, Progress
from memorybot.types import Conversation
from memorybot.workspace import Workspace

_EXCHANGES_PER_CALL = 5
_CALLS_PER_RUN = 3  # a long backlog is worked off a little at a time
_PAUSE_AFTER_FAILURE_SECONDS = 300
_PAUSE_BEFORE_RETRIES_SECONDS = 3_600  # of what was refused, or got an unusable reply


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
        self._settings = workspace.settings
        self._paused_until = self._retries_from = 0.0
        self._has_warned = False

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
                yield from memory.corpus.embedding.embed_unasked(workspace.tokens)
            yield from (event for event in memory.corpus.catch_up() if isinstance(event, Progress))

    def _learn(self) -> Events:
        if self._settings is not self._workspace.settings:  # another model may do better
            self._settings, self._paused_until, self._retries_from = self._workspace.settings, 0, 0
        if time.time() < self._paused_until:
            return
        try:
            yield from catch_up(self._workspace, self._user, retries=time.time() >= self._retries_from)
        except MemorybotError as error:
            if isinstance(error, CONTENT_ERRORS):
                self._retries_from = time.time() + _PAUSE_BEFORE_RETRIES_SECONDS
            else:
                self._paused_until = time.time() + _PAUSE_AFTER_FAILURE_SECONDS
            if not self._has_warned:
                self._has_warned = True
                said = f"The summary, facts and notes will be brought up to date later. {error}"
                yield Notice(said, error, quiet=isinstance(error, ProviderBusyError))
                FailedRuns(self._workspace.memory.settings, self._user).mark_told()


def is_due(workspace: Workspace, user: str) -> bool:
    """Whether upkeep has something to ask the model."""
    return workspace.settings.upkeep and bool(
        workspace.memory.facts.record.pending(user) or next(_due_conversations(workspace, user), None)
    )


def catch_up(workspace: Workspace, user: str, *, retries: bool = True) -> Events:
    """Judge remembered lines and read the conversations that are due, unless another process is doing so.

    Without `retries`, what has failed before does not make anything due. It may still go along with what is new.
    """
    if not is_due(workspace, user) or not (lock := workspace.memory.lock_upkeep(user)):
        return
    settings = workspace.memory.settings
    try:
        yield from _run(workspace, user, retries)
        if retries:
            FailedRuns(settings, user).clear()
    except (ProviderError, UsageError) as error:
        FailedRuns(settings, user).add(error)
        raise
    finally:
        lock.release()


def _run(workspace: Workspace, user: str, retries: bool) -> Events:
    """Make a few requests. One that fails for its content holds up no other: its error is raised at the end."""
    from memorybot.chat.extraction import learn
    from memorybot.chat.judging import judge

    memory, errors = workspace.memory, list[ProviderError]()
    lines, messages = Failures(memory.settings, user, "lines"), Failures(memory.settings, user, "messages")
    try:
        for _ in range(_CALLS_PER_RUN):
            if retries or not lines.least(fact.id for fact in memory.facts.record.pending(user)):
                yield from judge(workspace, user, lines)
    except COUNTED_ERRORS as error:
        errors.append(error)
    failed: set[Conversation] = set()
    for _ in range(_CALLS_PER_RUN):
        due = _due_conversations(workspace, user, None if retries else messages)
        others = islice((one for one in due if one.conversation not in failed), len(messages) + 1)
        if not (first := min(others, key=lambda one: messages.least(one.questions), default=None)):
            break
        has_failed_before = messages.least(first.questions) > 0
        try:
            yield from learn(workspace, first.conversation, first.has_ended, messages)
        except COUNTED_ERRORS as error:
            errors.append(error)
            failed.add(first.conversation)
            if has_failed_before:  # so have the rest, and each try costs
                break
    if errors:
        raise errors[0]


class _Due(NamedTuple):
    conversation: Conversation
    has_ended: bool
    questions: Sequence[int]  # the ids of those that are unread


def _due_conversations(workspace: Workspace, user: str, without: Failures | None = None) -> Iterator[_Due]:
    """The conversations that have ended or have enough unread exchanges, not counting those `without` has."""
    for conversation, questions in workspace.memory.summaries.waiting(user):
        count = sum(not (without and without.of(id)) for id in questions)
        if count and ((has_ended := workspace.memory.has_ended(conversation)) or count >= _EXCHANGES_PER_CALL):
            yield _Due(conversation, has_ended, questions)
