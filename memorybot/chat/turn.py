"""One turn, from the user's message to the recorded answer."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime

from memorybot.chat.answering import announce, begin_answer, empty_answer, stream_request
from memorybot.chat.context import TurnContext
from memorybot.chat.rounds import Rounds
from memorybot.chat.state import SessionState
from memorybot.chat.thinking import think
from memorybot.chat.tool_use import ToolUse
from memorybot.errors import MemorybotError, UsageError
from memorybot.events import Event, Events, Notice, Progress, Steps, Text, watched
from memorybot.memory.draft import Draft
from memorybot.memory.drafts import HeldQuestion
from memorybot.models.protocols import ToolsRefusedError
from memorybot.redaction import without_keys
from memorybot.storage.sql.waiting import waiting_at_most
from memorybot.text import storable
from memorybot.types import Answer, Message, Usage
from memorybot.workspace import Workspace


def take_turn(state: SessionState, text: str, attached: str = "") -> Steps[Answer]:
    """Answer a new message. `attached` is text that was piped in after it."""
    question = _question(state, text, attached)
    if (without_keys(text), without_keys(attached)) != (text, attached):
        yield Notice("What looks like an API key was replaced by [key].")
    if not question.text.strip():
        raise UsageError("The message is empty.", "Ask something.")
    state.last_turn.unanswered = question.text
    return (yield from _without_repeated_failures(_turn(state, question)))


def keep_unanswered(state: SessionState, text: str) -> None:
    """Record a message that was stopped, or failed, before its turn began. That cause is the one to report."""
    workspace, user = state.workspace, state.user
    with suppress(MemorybotError, OSError), waiting_at_most():  # if locked, the message's draft is recorded later
        workspace.stores.check_not_gone(user.store_name)
        question, waiting = _question(state, text), state.unanswered_message()
        state.last_turn.unanswered = ""
        if not (state.is_recorded and question.text.strip()) or (waiting and waiting.text == question.text):
            return
        HeldQuestion(workspace.memory.drafts, user.conversation, user.moves_seen, question, is_kept=True).close()


def retry_turn(state: SessionState) -> Steps[Answer]:
    """Answer the last message again. Its old answer stays until there is a new one."""
    if state.last_turn.unanswered:
        if not (text := state.last_turn.to_retry):
            state.last_turn.erase()
            raise UsageError("The unanswered message was dropped after an erasure in another session.", "Ask again.")
        return (yield from take_turn(state, text))
    if question := state.unanswered_message():
        return (yield from _without_repeated_failures(_turn(state, question)))
    last = state.last_messages(2)
    if [message.role for message in last] != ["user", "assistant"]:
        raise UsageError("This conversation has no answer to give again.", "Ask something first.")
    if _tool_use(state).wrote(last[1]):
        raise UsageError("The last answer is a tool's own, so it stays as it is.", "Say again what you want done.")
    return (yield from _without_repeated_failures(_turn(state, last[0], replaces=last[1].id)))


def _question(state: SessionState, text: str, attached: str = "") -> Message:
    """A new message as it is recorded: without API keys, and later than all that its user has said before."""
    state.workspace.settings.check_length(len(text) + len(attached))
    if state.is_recorded:
        state.workspace.memory.sort_before_now(state.user.id)
    tail = storable(f"\n\n{without_keys(attached)}") if attached else ""
    return Message("user", storable(without_keys(text)) + tail, datetime.now().astimezone(), attached=len(tail))


def _turn(state: SessionState, question: Message, replaces: int = 0) -> Steps[Answer]:
    """The whole turn. `replaces` is the id of an older answer to the same question."""
    drafts, last_turn = state.workspace.memory.drafts, state.last_turn
    if drafts.is_behind:
        drafts.recover()
    if not state.is_recorded:
        return (yield from _steps(state, question, replaces))
    is_kept = state.has_person and not question.id
    if is_kept and (waiting := state.unanswered_message()) and waiting.text == question.text:
        question = waiting  # sending it again is a retry
    held = HeldQuestion(drafts, state.user.conversation, state.user.moves_seen, question, is_kept=is_kept)
    last_turn.hold(held)  # before anything is read
    try:
        return (yield from _steps(state, question, replaces))
    finally:
        if not last_turn.unanswered:
            held.end_answered()
        elif held.record_unanswered():
            last_turn.unanswered = ""
        else:
            held.keep_for_retry()


def _steps(state: SessionState, question: Message, replaces: int) -> Steps[Answer]:
    workspace, user = state.workspace, state.user
    yield from workspace.models.chat.prepare()
    erasure = workspace.memory.last_erasure()

    context = TurnContext(state, question, replaces)
    yield from context.find_facts()
    thought = (yield from think(workspace, user.id, context)) if user.preferences.think else ""
    outcome = yield from _tool_use(state).run(context, thought, replaces)
    if outcome.question:  # it takes the answer's place
        return Answer(outcome.question, (), Usage(0, 0))
    while True:
        rounds = yield from context.first_round(thought, [outcome.failure, *state.last_turn.actions])
        state.last_turn.begin(rounds.prompt, erasure, rounds.sources)
        try:
            return (yield from _answer(state, context, rounds))
        except ToolsRefusedError as refusal:
            yield from _turn_lookups_off(workspace, user.id, refusal)
            context.start_over()


def _answer(state: SessionState, context: TurnContext, rounds: Rounds) -> Steps[Answer]:
    """Ask the model, run the lookups that it asks for, and ask again, until it answers."""
    with _draft(state, context, rounds) as draft:
        yield from begin_answer(state, draft)
        while True:
            draft.cite(rounds.sources, state.files.paths)
            yield Progress(f"Asking {state.workspace.settings.model}")
            said, finish = yield from stream_request(state, rounds.messages, rounds.tools, draft)
            has_spoken = bool(said.strip())
            if not (finish.reply and rounds.tools):
                break
            if has_spoken:
                draft.add("\n\n")
                yield Text("\n\n")
            yield from rounds.look_up(finish.reply)
        if not has_spoken:
            raise empty_answer(state.workspace.settings.model, finish)
        draft.end(is_whole=not finish.is_cut)
    return (yield from announce(state, draft, rounds.sources, finish, context.best_passages))


@contextmanager
def _draft(state: SessionState, context: TurnContext, rounds: Rounds) -> Iterator[Draft]:
    """The answer's draft. A turn that breaks off between its rounds is recorded too, as a cut answer."""
    last_turn, drafts = state.last_turn, state.workspace.memory.drafts
    last_turn.lookups = rounds.reports
    conversation, question = state.user.conversation, context.question
    unsaved = nullcontext(Draft(conversation, question, 0, (), 0))
    saved = drafts.open(conversation, state.user.moves_seen, question, context.replaces)
    with saved if state.is_recorded else unsaved as draft:
        try:
            yield draft
        finally:
            if rounds.has_looked_up and not draft.text.strip():
                draft.add("(No answer: the turn ended during its lookups.)")
            if draft.text.strip():
                last_turn.unanswered, state.files.new = "", []


def _turn_lookups_off(workspace: Workspace, user: str, refusal: ToolsRefusedError) -> Events:
    """Go on without lookups until the program ends. The user is told once for each model."""
    workspace.models.takes_tools = False
    key = f"told of no tools:{workspace.settings.provider} {workspace.settings.model}"
    if not workspace.memory.settings.get(user, key, False):
        workspace.memory.settings.set(user, key, True)
        yield Notice(f"{refusal.message} Answers go on without lookups; LOOKUPS=0 spares the attempt.", refusal)


def _tool_use(state: SessionState) -> ToolUse:
    return ToolUse(state.workspace, state.user, state.dialog, state.last_turn, state.files)


def _without_repeated_failures(turn: Steps[Answer]) -> Steps[Answer]:
    """Hold back notices of failures until the turn ends, since what fails a search often fails the answer too."""
    held: list[Notice] = []

    def hold(event: Event) -> bool:
        if not (isinstance(event, Notice) and event.cause):
            return True
        if all(event.text != notice.text for notice in held):  # documents and memory may both have said it
            held.append(event)
        return False

    try:
        answer = yield from watched(turn, hold)
    except MemorybotError as error:
        yield from (notice for notice in held if notice.cause and notice.cause.message != error.message)
        raise
    yield from held
    return answer
