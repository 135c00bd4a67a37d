"""Routes a line of input to a waiting dialog, a command or a turn, and yields what happens."""

import re
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from memorybot.background import Background
from memorybot.chat.search_ahead import SearchAhead
from memorybot.chat.state import SessionState
from memorybot.commands import registry
from memorybot.commands.conversation import announce_conversation
from memorybot.config import Settings
from memorybot.errors import MemorybotError, StoreGoneError, UsageError, describe_os_error
from memorybot.events import Event, Events, Failure, Notice, Question
from memorybot.redaction import without_keys
from memorybot.services.followed_history import take_up_histories
from memorybot.services.languages import suggest_multilingual
from memorybot.services.ollama_offer import OllamaOffer
from memorybot.services.stores import open_store
from memorybot.services.warm_up import warm_up
from memorybot.services.watching import Watcher
from memorybot.stopping import stoppable
from memorybot.text import storable
from memorybot.types import Message


class Session:
    """One user's chat. Every front end is a renderer of `handle`."""

    def __init__(self, state: SessionState) -> None:
        self.state = state
        self.watcher = Watcher(state.workspace, state.user.latest_store_name)
        self.ollama = OllamaOffer(state.workspace, state.dialog)
        self._ahead = SearchAhead(state)
        self._startup: Background | None = None
        self._looking: Background | None = None  # for Ollama

    @property
    def settings(self) -> Settings:
        return self.state.workspace.settings

    @property
    def interactive(self) -> bool:
        """Whether somebody is there to answer questions."""
        return self.state.dialog.interactive

    @property
    def question(self) -> Question | None:
        """The question that the next line is expected to answer."""
        return self.state.dialog.question

    def is_secret(self, line: str) -> bool:
        """Whether a line must stay out of the input history."""
        is_reply = self.question is not None and self.question.secret
        return is_reply or without_keys(line) != line or bool(re.match(r"\s*/(setup\s+\S|forget)", line, re.I))

    def start(self, on_event: Callable[[], None] = lambda: None, *, offers_ollama: bool = False) -> Background:
        """Load libraries, models and indexes, and take up the changes in the files, while the user types.

        A front end that `offers_ollama` calls `offer_ollama` later, when no line is being handled.
        """
        if self._startup is None:
            self.state.upkeep.on_news = on_event
            self._startup = self.state.workspace.run_in_background(_reporting(self._start(offers_ollama)), on_event)
        return self._startup

    def offer_ollama(self) -> Events:
        """Offer Ollama, if start-up's look for it finds one. That has ended if `ollama.is_ready`; else this waits."""
        if self._looking:
            self._looking.wait()
        yield from _reporting(self.ollama.make())

    def watch(self, tell: Callable[[Event], None] | None = None) -> None:
        """Take up changes in the store's folders once start-up has ended. Without `tell`, notices wait as news."""
        upkeep = self.state.upkeep
        self.watcher.start(tell or upkeep.tell, lambda: upkeep.on_news(), self._startup)

    def search_ahead(self, line: str) -> None:
        """Search in a thread for a line that is still being typed. Call it only while no line is being handled."""
        is_idle = self._startup and self._startup.done and not (self.question or self.watcher.progress)
        if is_idle and line.strip() and not _is_command(line):
            self._ahead.start(_message_in(line))

    def handle(self, line: str, *, stop: threading.Event | None = None) -> Events:
        """Act on one line. An expected failure comes as a Failure event, and the session goes on.

        Any thread may set `stop` to end the line at once, also while the model is silent.
        """
        events = _reporting(stoppable(self._route(line), stop) if stop else self._route(line))
        return events if self.state.user.is_owner else _for_a_caller(events)

    def send(self, message: str) -> Events:
        """Take a turn with text that is a message however it begins, such as one from an editor."""
        return _reporting(self._route(message, is_message=True))

    def look(self, line: str) -> Events:
        """Run a command that only shows something, and leave an open question waiting."""
        return _reporting(self._run_command(*_split(line)))

    def perform(self, work: Events) -> Events:
        """Run work that no line can spell, such as an upload, as a command runs: after start-up, between syncs."""

        def when_ready() -> Events:
            yield from self._wait_until_ready()
            yield from work

        return _reporting(self.watcher.between_syncs(when_ready()))

    def transcript(self, limit: int) -> list[Message]:
        """The conversation's last messages."""
        return self.state.last_messages(limit)

    def prepare_for_callers(self) -> Events:
        """Open the store and load the models for a service, since named users' sessions start nothing themselves."""
        yield from open_store(self.state.workspace, self.state.user.store_name)
        yield from self.state.workspace.models.chat.prepare()
        with suppress(MemorybotError):  # a search says so, and goes on by keywords
            yield from self.state.workspace.memory.corpus.embedding.embedder().prepare()
        self._warm_up()

    def source_names(self) -> list[str]:
        """The names to complete after an @. There are none until the start-up has ended, so this never waits."""
        if not (self._startup and self._startup.done):
            return []
        try:
            return sorted(source.name for source in self.state.library().catalog.by_id.values())
        except MemorybotError:  # the message itself will say so
            return []

    def expect_person(self) -> None:
        """Note that a person types the lines.

        A near miss or a late reply to a question is then no message, and a message that gets no answer is recorded.
        """
        self.state.has_person = True

    def trust_terminal(self) -> None:
        """Note that a person types the lines at a terminal, where an @ may read an outside file and /edit works."""
        self.expect_person()
        self.state.files.is_at_terminal = True

    def cancel(self) -> None:
        """Drop the open question."""
        self.state.dialog.drop()

    def close(self) -> None:
        """Let go of the conversation, so that another session can resume it."""
        if self._startup:
            self._startup.cancel()
        self.watcher.close()
        self.state.user.leave_conversation()

    def _route(self, line: str, is_message: bool = False) -> Events:
        state = self.state
        name, argument = _split(line)
        is_command = _is_command(line) and not is_message
        known = is_command and registry.lookup(name)
        if asked := self.question:
            state.follow_store()
            may_be_reply = state.has_person and not (is_command or is_message) and without_keys(line) == line
            if may_be_reply and (instead := state.dialog.hold_back(line)):
                yield from instead
                return
            if not known and (events := state.dialog.reply(line)) is not None:
                yield from self.watcher.between_syncs(events)
                return
            state.dialog.drop()
            yield Notice("That question is dropped, and nothing was changed.")
        if not name or (asked and asked.secret and not known):  # a key that came too late is still a key
            return
        if without_keys(line) != line and (is_command or len(line.split()) <= 2) and name.lower() != "/forget":
            raise UsageError("That looks like an API key, so it was not sent or kept.", "Run /setup to use it.")

        if is_command:
            running = self._run_command(name, argument)
            yield from self.watcher.between_syncs(running) if known and not known.instant else running
            return
        message = _message_in(line)
        try:
            yield from self.watcher.between_syncs()
            yield from self._wait_until_ready()
        except BaseException:
            if state.has_person:
                from memorybot.chat.turn import keep_unanswered

                keep_unanswered(state, message)
            raise
        state.workspace.stores.check_not_gone(state.user.store_name)  # before any request
        from memorybot.chat.outside_files import offer_outside_files

        yield from offer_outside_files(state, message, then=lambda: self._take_turn(message))

    def _take_turn(self, message: str) -> Events:
        from memorybot.chat.turn import take_turn

        state = self.state
        try:
            yield from take_turn(state, message)
        finally:
            state.upkeep.start()
            if state.dialog.interactive:
                state.workspace.tokens.load()  # while the user reads

    def _run_command(self, name: str, argument: str) -> Events:
        command = registry.find(name)
        if not command.is_for(self.state.user):
            raise UsageError(f"{command.names[0]} is only for the owner.", "/help lists what you can use.")
        command.check(argument)
        if not command.instant:
            yield from self._wait_until_ready()
        yield from command.run(self.state, argument)

    def _wait_until_ready(self) -> Events:
        startup = self.start()
        try:
            yield from startup.follow()
        finally:
            startup.cancel()  # Ctrl-C while waiting also stops what was waited for
        self._ahead.wait()
        self.state.follow_store()
        yield from self.state.upkeep.take()

    def _start(self, offers_ollama: bool) -> Events:
        state = self.state
        if not state.user.is_owner:
            return
        state.follow_store()
        if state.user.preferences.store != state.user.store_name:
            state.user.set_preferences(store=state.user.store_name)
        yield from announce_conversation(state)
        if offers_ollama and self.settings.has_small_model:  # in a thread of its own, so that no line waits for it
            self._looking = state.workspace.run_in_background(self.ollama.look(), state.upkeep.on_news)
        yield from open_store(state.workspace, state.user.store_name)
        yield from take_up_histories(state.workspace)
        if state.dialog.interactive:
            self._warm_up()
        corpora = state.workspace.stores.open(state.user.store_name).corpus, state.workspace.memory.corpus
        yield from suggest_multilingual(state.workspace, corpora)
        state.upkeep.start()

    def _warm_up(self) -> None:
        import memorybot.chat.outside_files
        import memorybot.chat.turn  # noqa: F401

        warm_up(self.state.workspace, self.state.user.store_name)


def _is_command(line: str) -> bool:
    """Whether a line has the form of a command. A paste of several lines is a message, however it begins."""
    return line.startswith("/") and "\n" not in line.strip()


def _message_in(line: str) -> str:
    """The line without the space around it. A paste keeps its indentation."""
    return line.strip("\r\n") if "\n" in line else line.strip()


def _split(line: str) -> tuple[str, str]:
    name, argument = [*storable(line).strip().split(maxsplit=1), "", ""][:2]
    return name, argument


def _for_a_caller(events: Events) -> Events:
    """Hide the host's failures from a service caller, since they name its paths, addresses and settings."""
    with closing(events):
        for event in events:
            if isinstance(event, Failure) and not isinstance(event.error, UsageError):
                is_gone = isinstance(event.error, StoreGoneError)
                message = "The service's store has been deleted." if is_gone else "The service could not answer."
                error = MemorybotError(message, "Try again later, or tell its owner.")
                error.__cause__ = event.error
                yield Failure(error)
            elif not isinstance(event, Notice) or not event.cause:
                yield event


def _reporting(work: Events) -> Events:
    """Turn an expected error into a Failure event."""
    try:
        yield from work
    except MemorybotError as error:
        yield Failure(error)
    except OSError as error:
        yield Failure(describe_os_error(error))
