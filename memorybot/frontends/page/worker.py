"""Runs the page's lines in order, in a thread of its own: Streamlit aborts its script at every click and reload."""

import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import ClassVar
from uuid import uuid4

from memorybot.errors import MemorybotError
from memorybot.events import Answered, Event, Events, Failure, Notice, Progress, Question, Text, Unchecked
from memorybot.frontends.rendering.wording import unexpected
from memorybot.session import Session
from memorybot.types import Conversation, Message, Preferences, Source

_MESSAGES_SHOWN = 100


@dataclass
class Job:
    """One line, and what has come of it so far."""

    line: str | None  # None for the start-up
    drawn: Question | None = None  # the question that its tab showed
    is_secret: bool = False
    output: list[Event] = field(default_factory=list)  # apart from the answer
    answer: str = ""
    is_unchecked: bool = False
    progress: Progress | None = None
    stop_signal: threading.Event = field(default_factory=threading.Event)
    erasure: str = ""  # the memory's last erasure when it ended
    key: str = field(default_factory=lambda: uuid4().hex)

    @property
    def command(self) -> str:
        return self.line.split()[0].lower() if self.line and self.line.startswith("/") else ""

    @property
    def is_stopping(self) -> bool:
        return self.stop_signal.is_set()

    def stop(self) -> None:
        """End it now, also while the model is silent."""
        self.stop_signal.set()


@dataclass(frozen=True)
class Snapshot:
    """The session's state between two lines. The page reads this, since /new and /ccs change the session in steps."""

    conversation: Conversation
    preferences: Preferences
    question: Question | None
    unanswered: str


@dataclass(frozen=True)
class View:
    snapshot: Snapshot | None  # None until the start-up has ended
    done: Sequence[Job]
    pending: Sequence[Job]  # the first is running


class Worker:
    """Runs the lines of the one session that all tabs show."""

    current: ClassVar["Worker"]

    def __init__(self, session: Session) -> None:
        self.session = session
        session.expect_person()
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._done: list[Job] = []
        self._pending: list[Job] = []
        self._sources: dict[int, tuple[Source, ...]] = {}  # by the id of the answer; its best passages if unchecked
        self._queue(Job(None))

    def send(self, line: str, drawn: Question | None = None, notices: Sequence[Notice] = ()) -> None:
        is_secret = bool(drawn and drawn.secret) or self.session.is_secret(line)
        self._queue(Job(line, drawn, is_secret, list(notices)))

    def is_running(self, job: Job) -> bool:
        with self._lock:
            return bool(self._pending) and self._pending[0] is job

    def view(self) -> View:
        """What the page should show now, without output that a terminal has erased since."""
        with self._lock:
            if not self._pending:
                self._snapshot = self._read_snapshot()
                if news := list(self.session.state.upkeep.take()):
                    self._done.append(Job("", output=news, erasure=self._last_erasure()))
            if self._snapshot:  # output may quote what has been erased since
                erasure = self._last_erasure()
                self._done = [job for job in self._done if job.erasure == erasure]
            return View(self._snapshot, tuple(self._done), tuple(self._pending))

    def transcript(self, conversation: Conversation) -> list[tuple[Message, tuple[Source, ...]]]:
        """The last messages and their sources. They are read anew, since /resume or /forget may change them."""
        memory = self.session.state.workspace.memory
        messages = memory.conversations.last_messages(conversation, _MESSAGES_SHOWN)
        sent = [(message, self._sources.get(message.id, ())) for message in messages]
        recalled = {one.passage.id for _, sources in sent for one in sources if one.passage.kind == "memory"}
        erased = recalled - {passage.id for passage in memory.corpus.record.fetch(recalled)}
        return [
            (message, tuple(one for one in sources if one.passage.kind != "memory" or one.passage.id not in erased))
            for message, sources in sent
        ]

    def _queue(self, job: Job) -> None:
        with self._lock:
            if not self._pending:
                self._done.clear()
                # A daemon, so that leaving never waits for it. The next start records an answer that it left.
                threading.Thread(target=self._work, args=(job,), daemon=True).start()
            self._pending.append(job)

    def _work(self, job: Job | None) -> None:
        while job:
            snapshot = self._snapshot
            try:
                try:
                    self._run(job)
                finally:
                    snapshot, job.erasure = self._read_snapshot(), self._last_erasure()
            except Exception as error:  # the lines that wait must still run
                job.output.append(Failure(error if isinstance(error, MemorybotError) else unexpected(error)))
            with self._lock:
                self._snapshot = snapshot
                self._done.append(self._pending.pop(0))
                if snapshot and snapshot.unanswered and not job.command and any(not j.command for j in self._pending):
                    # The next message takes its place as the one to retry.
                    job.output.append(Notice(f"Not answered: {snapshot.unanswered}"))
                job = self._pending[0] if self._pending else None

    def _run(self, job: Job) -> None:
        with closing(self._start() if job.line is None else self._handle(job, job.line)) as events:
            for event in events:
                if isinstance(event, Progress):
                    job.progress = event
                elif isinstance(event, Text):
                    job.answer += event.text
                elif isinstance(event, Unchecked):
                    job.is_unchecked = True
                elif isinstance(event, Answered):
                    best = tuple(Source(0, passage) for passage in event.answer.best_passages)
                    for message in self.session.transcript(1):
                        if message.text == event.answer.text:  # an erasure may have kept it out of the record
                            self._sources[message.id] = best if job.is_unchecked else event.answer.sources
                else:
                    job.output.append(event)
                if job.is_stopping and isinstance(event, Text | Progress):  # any other reports work that is done
                    job.output.append(Notice("Stopped. What is done stays."))
                    break

    def _start(self) -> Events:
        startup = self.session.start(offers_ollama=True)
        self.session.watch()
        try:
            yield from startup.follow()
        finally:
            startup.cancel()
        yield from self.session.offer_ollama()

    def _handle(self, job: Job, line: str) -> Events:
        """Pass a line to the session. It can answer only the very question that its tab showed."""
        session = self.session
        if session.question is not job.drawn:
            if session.question:
                session.cancel()
                yield Notice("A question that this tab had not shown is dropped, and nothing was changed.")
            if job.drawn and (job.drawn.secret or not job.command):
                reply = "The reply" if job.is_secret else f'"{line}"'
                yield Notice(f"{reply} was not sent: its question is no longer open.")
                return
        yield from session.handle(line, stop=job.stop_signal)

    def _read_snapshot(self) -> Snapshot:
        state = self.session.state
        state.user.reload_preferences()  # a terminal may have changed them
        state.follow_store()
        return Snapshot(
            state.user.conversation, state.user.preferences, state.dialog.question, state.last_turn.to_retry
        )

    def _last_erasure(self) -> str:
        return self.session.state.workspace.memory.last_erasure()
