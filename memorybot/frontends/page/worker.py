"""Runs the page's lines in order, in a thread of its own: Streamlit aborts its script at every click and reload."""

import threading
from dataclasses import replace
from typing import ClassVar

from memorybot.errors import MemorybotError, UsageError
from memorybot.events import Events, Failure, Notice, Question, finish
from memorybot.frontends.page.jobs import Job, Place, Snapshot, View, Work
from memorybot.frontends.rendering.wording import unexpected
from memorybot.services.stores import open_store
from memorybot.session import Session
from memorybot.stopping import stoppable

_ANSWERS_KEPT = 200


class Worker:
    """Runs the lines of all tabs in one session, which first goes to where the line's tab is."""

    current: ClassVar["Worker"]

    def __init__(self, session: Session) -> None:
        self.session = session
        session.expect_person()
        self.last_place = Place()  # where a new tab begins
        self.answered: dict[int, Job] = {}  # by the answer's id, for what the record lacks: lookups, a query's result
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._done: list[Job] = []
        self._pending: list[Job] = []
        self._queue(Job(None))

    def send(
        self,
        line: str,
        place: Place,
        drawn: Question | None = None,
        work: Work | None = None,
        shown: Place | None = None,
    ) -> None:
        is_secret = not work and (bool(drawn and drawn.secret) or self.session.is_secret(line))
        self.last_place = place
        self._queue(Job(line, place, drawn, work, is_secret, shown))

    def is_running(self, job: Job) -> bool:
        with self._lock:
            return bool(self._pending) and self._pending[0] is job

    def lookups(self, job: Job) -> list[str]:
        """A running job's lookups. After an erasure there are none, since also later ones may quote its prompt."""
        lines = job.lookups.copy()
        return lines if lines and job.first_erasure == self._last_erasure() else []

    def view(self, place: Place | None = None) -> View:
        """What a tab should show now, without output that a terminal has erased since."""
        place = place or Place()
        with self._lock:
            if not self._pending:
                self._snapshot = self._read_snapshot()
                if news := list(self.session.state.upkeep.take()):
                    self._done.append(Job("", output=news, erasure=self._last_erasure()))
            if snapshot := self._snapshot:
                erasure = self._last_erasure()
                self._done = [job for job in self._done if job.erasure == erasure]
                self.answered = {id: job for id, job in self.answered.items() if job.erasure == erasure}
                is_in_use = any(job.place is place for job in self._pending)  # then its job does the following
                if not place.conversation or not (is_in_use or self._follow_store(place)):
                    place.conversation, place.store_moves = snapshot.conversation, snapshot.store_moves
            done = tuple(job for job in self._done if job.is_in(place.conversation))
            return View(snapshot, place.conversation, done, tuple(self._pending))

    def _queue(self, job: Job) -> None:
        with self._lock:
            if not self._pending:
                self._done.clear()
                # A daemon, so that leaving never waits for it. The next start records an answer that it left.
                threading.Thread(target=self._work, args=(job,), daemon=True).start()
            self._pending.append(job)

    def _work(self, job: Job | None) -> None:
        while job:
            snapshot, answer_id = self._snapshot, 0
            try:
                try:
                    self._run(job)
                finally:
                    snapshot, job.erasure = self._read_snapshot(), self._last_erasure()
                    job.lookups = self.lookups(job)
                answer_id = self._answer_id(job)
            except Exception as error:  # the lines that wait must still run
                job.output.append(Failure(error if isinstance(error, MemorybotError) else unexpected(error)))
            with self._lock:
                self._snapshot = snapshot
                if job.place and job.has_arrived and snapshot:
                    job.place.conversation, job.place.store_moves = snapshot.conversation, snapshot.store_moves
                if answer_id:
                    self.answered = dict([*self.answered.items(), (answer_id, job)][-_ANSWERS_KEPT:])
                self._done.append(self._pending.pop(0))
                job = self._pending[0] if self._pending else None

    def _run(self, job: Job) -> None:
        finish(stoppable(self._start(), job.stop_signal) if job.line is None else self._handle(job, job.line), job.take)

    def _answer_id(self, job: Job) -> int:
        """The id under which the job's answer is recorded, or 0. An erasure may have kept it out of the record."""
        text = job.answer.text if job.answer else job.text
        return next((message.id for message in self.session.transcript(1) if message.text == text), 0) if text else 0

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
        job.first_erasure = self._last_erasure()
        is_stale = session.question is not job.drawn
        if is_stale and session.question:
            session.cancel()
            yield Notice("An open question is dropped, and nothing was changed.")
        if job.place:
            yield from stoppable(self._go_to(job.place), job.stop_signal)
            job.has_arrived = True
        if job.shown:
            self._check_store(job.shown)
        if is_stale and job.drawn and (job.drawn.secret or not job.command):
            reply = "The reply" if job.is_secret else f'"{line}"'
            yield Notice(f"{reply} was not sent: its question is no longer open.")
        elif job.work:
            yield from stoppable(session.perform(job.work(session.state)), job.stop_signal)
        else:
            yield from session.handle(line, stop=job.stop_signal)

    def _go_to(self, place: Place) -> Events:
        """Take the session to a tab's store and conversation, from wherever another tab left it."""
        state = self.session.state
        state.follow_store()
        is_there = self._follow_store(place)
        if (wanted := place.conversation) is None or wanted == state.user.conversation:
            return
        is_other_store = wanted.store != state.user.store_name
        if is_other_store and not is_there:
            raise UsageError(f"The store {wanted.store} has been deleted, so nothing was done.", "Choose another.")
        if is_other_store:
            state.user.switch_store(wanted.store)
        if not state.user.enter_conversation(wanted):
            state.user.leave_conversation()
            yield Notice("That conversation is open in another memorybot, so this is a new one.")
        if is_other_store:
            yield from self.session.perform(open_store(state.workspace, wanted.store))

    def _check_store(self, shown: Place) -> None:
        is_there, store = self._follow_store(shown), self.session.state.user.store_name
        if shown.conversation and not (is_there and shown.conversation.store == store):
            raise UsageError(
                f"That click was for the store {shown.conversation.store}, so nothing was done in {store}.",
                "Choose that store, and click again.",
            )

    def _follow_store(self, place: Place) -> bool:
        """Take up any rename of a place's store. Returns False if the store has been deleted."""
        if not place.conversation:
            return True
        now = self.session.state.workspace.memory.store_moves.follow(place.conversation.store, place.store_moves)
        if not now.is_deleted:
            place.conversation, place.store_moves = replace(place.conversation, store=now.name), now.seen
        return not now.is_deleted

    def _read_snapshot(self) -> Snapshot:
        state = self.session.state
        state.user.reload_preferences()  # a terminal may have changed them
        moves = state.workspace.memory.store_moves.count()
        state.follow_store()
        user = state.user
        return Snapshot(user.conversation, moves, user.preferences, self.session.question, state.last_turn.to_retry)

    def _last_erasure(self) -> str:
        return self.session.state.workspace.memory.last_erasure()
