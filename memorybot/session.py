"""Routes a line of input to a waiting dialog, a command or the engine, and yields what happens."""

import re
from collections.abc import Callable
from contextlib import suppress

from memorybot.background import Background
from memorybot.chat.state import ChatState
from memorybot.commands import registry
from memorybot.commands.conversation import announce_conversation
from memorybot.commands.lookup import find_passages
from memorybot.commands.opening import open_store
from memorybot.errors import MemorybotError, UsageError, describe_os_error
from memorybot.events import Events, Failure, Notice, Question, finish
from memorybot.types import OWNER

# The long unbroken run tells a key from a name such as sk-learn-pipeline-example-notebook.
_API_KEY = re.compile(r"\b(?:sk-|gsk_)[\w-]{0,200}?[A-Za-z0-9]{20}[\w-]*")


class Session:
    """One user's chat. Every front end is a renderer of `handle`."""

    def __init__(self, state: ChatState) -> None:
        self.state = state
        self._startup: Background | None = None

    @property
    def question(self) -> Question | None:
        """The question that the next line is expected to answer."""
        return self.state.question

    def is_secret(self, line: str) -> bool:
        """Whether a line must stay out of the input history."""
        is_reply = self.question is not None and self.question.secret
        return is_reply or bool(_API_KEY.search(line) or re.match(r"\s*/(setup\s+\S|forget)", line, re.IGNORECASE))

    def start(self, on_event: Callable[[], None] = lambda: None) -> Background:
        """Load libraries, models and indexes, and follow the changes in docs/, while the user types."""
        if self._startup is None:
            self.state.upkeep.on_news = on_event
            self._startup = self.state.workspace.run_in_background(_reporting(self._start()), on_event)
        return self._startup

    def handle(self, line: str) -> Events:
        """Act on one line. An expected failure comes as a Failure event, and the session goes on."""
        return _reporting(self._route(line))

    def cancel(self) -> None:
        """Drop the open question."""
        self.state.question = None
        self.state.dialog.clear()

    def close(self) -> None:
        """Let go of the conversation, so that another session can resume it."""
        if self._startup:
            self._startup.cancel()
        self.state.leave_conversation()

    def _route(self, line: str) -> Events:
        state = self.state
        name, argument = [*line.strip().split(maxsplit=1), "", ""][:2]
        is_command = line.startswith("/") and "\n" not in line.strip()  # a paste is a message, however it begins
        known = is_command and registry.lookup(name)
        asked, state.question = state.question, None

        if asked:
            if not known and (matched := state.dialog.match(line)):
                yield from matched.result
                return
            state.dialog.clear()
            yield Notice("That question is dropped, and nothing was changed.")
        if not name or (asked and asked.secret and not known):  # a key that came too late is still a key
            return
        if _API_KEY.search(line):
            if is_command or len(line.split()) <= 2:
                raise UsageError("That looks like an API key, so it was not sent or kept.", "Run /setup to use it.")
            line = _API_KEY.sub("[key]", line)
            yield Notice("What looks like an API key was replaced by [key].")

        if is_command:
            command = registry.find(name)
            command.check(argument)
            if not command.instant:
                yield from self._wait_until_ready()
            yield from command.run(state, argument)
            return
        yield from self._wait_until_ready()
        from memorybot.chat.engine import take_turn

        try:
            yield from take_turn(state, line.strip("\r\n") if "\n" in line else line.strip())
        finally:
            state.upkeep.start()

    def _wait_until_ready(self) -> Events:
        startup = self.start()
        try:
            yield from startup.follow()
        finally:
            startup.cancel()  # Ctrl-C while waiting also stops what was waited for
        yield from self.state.upkeep.take()

    def _start(self) -> Events:
        state = self.state
        if state.user == OWNER and state.preferences.store != state.store_name:
            state.prefer(store=state.store_name)
        yield from announce_conversation(state)
        yield from open_store(state)
        if state.interactive:
            self._warm_up()
        state.upkeep.start()

    def _warm_up(self) -> None:
        import memorybot.chat.engine  # noqa: F401

        workspace = self.state.workspace
        workspace.tokens.load(wait=1)
        # The first turn reports a setting that is wrong; here it would only be said twice.
        with suppress(MemorybotError):
            workspace.models.chat.warm_up()
        for corpus in (self.state.store.corpus, workspace.memory.corpus):
            with suppress(MemorybotError):
                corpus.embedding.embedder().warm_up()
        # A search's first run is its slowest. Small talk is not embedded, so this sends nothing anywhere.
        with suppress(MemorybotError):
            for memory in (False, True):
                finish(find_passages(self.state, "hello", 1, memory=memory))


def _reporting(work: Events) -> Events:
    try:
        yield from work
    except MemorybotError as error:
        yield Failure(error)
    except OSError as error:
        yield Failure(describe_os_error(error))
