"""Commands on the conversation, and on what each turn sends."""

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import on_or_off, whole_argument, whole_number
from memorybot.commands.registry import command
from memorybot.errors import UsageError
from memorybot.events import Events, Notice, Question, Result, Table
from memorybot.services.forgetting import reset_memory
from memorybot.text import one_line

_LISTED = 20


@command("/context-config", "/cc", takes="[N]", is_open=True)
def context_config(state: SessionState, argument: str) -> Events:
    """Set how many passages a turn sends. The default is 6, and 0 is off."""
    if argument:
        state.user.set_preferences(passages=whole_number(whole_argument(argument), "/cc"))
    yield Result(f"Passages a turn: {state.user.preferences.passages or '0 (off)'}.")


@command("/memory-config", "/mc", takes="[N]", is_open=True)
def memory_config(state: SessionState, argument: str) -> Events:
    """Set how much a turn recalls. N x 1,000 characters, or more in a large budget. Default 4; 0 is off."""
    if argument:
        state.user.set_preferences(conversations=whole_number(whole_argument(argument), "/mc"))
    yield Result(f"Recalled conversations a turn: {state.user.preferences.conversations or '0 (off)'}.")


@command("/toggle-window-memory", "/wm", takes="[on|off]", is_open=True)
def toggle_window_memory(state: SessionState, argument: str) -> Events:
    """Turn the window on or off. It is the last messages of this conversation."""
    state.user.set_preferences(window=on_or_off("/wm", argument, state.user.preferences.window))
    yield Result(f"Window memory is {'on' if state.user.preferences.window else 'off'}.")


@command("/new", is_open=True)
def new(state: SessionState, _: str) -> Events:
    """Start a new conversation. Nothing is erased."""
    state.user.leave_conversation()
    state.workspace.memory.end_conversations(state.user.id, state.user.store_name)
    state.upkeep.start()
    yield Result("This is a new conversation. The earlier ones can still be recalled.")


@command("/resume", takes="[N]", is_open=True)
def resume(state: SessionState, argument: str) -> Events:
    """Go on with an earlier conversation. Alone, it lists this store's by date and first line."""
    number = whole_number(whole_argument(argument), "/resume", least=1, most=100_000) if argument else 0
    recent = state.workspace.memory.conversations.recent(state.user.id, state.user.store_name, max(number, _LISTED) + 1)
    earlier = [one for one in recent if one[0] != state.user.conversation][: max(number, _LISTED)]

    def go_on(number: int) -> Events:
        if not 0 < number <= len(earlier):
            raise UsageError(f"There is no earlier conversation {number}.", "/resume lists them.")
        conversation, time, opening, _ = earlier[number - 1]
        if not state.user.enter_conversation(conversation):
            raise UsageError("That conversation is open in another memorybot.", "Leave it there first.")
        yield Result(f'Going on with "{one_line(opening, 50)}" of {time:%Y-%m-%d}.')

    if number:
        yield from go_on(number)
    elif not earlier:
        yield Result("This store has no earlier conversation.")
    else:
        rows = [
            (str(n), f"{time:%Y-%m-%d %H:%M}", one_line(f"({origin}) {text}" if any(origin) else text, 56))
            for n, (_, time, text, origin) in enumerate(earlier, 1)
        ]
        yield Table(("", "last message", "first line"), tuple(rows))
        if state.dialog.interactive:
            yield state.dialog.ask(
                Question("Which one?", tuple(row[0] for row in rows)), r"\d{1,6}", lambda match: go_on(int(match[0]))
            )
        else:
            yield Notice("/resume N goes on with one.")


@command("/retry", is_open=True)
def retry(state: SessionState, _: str) -> Events:
    """Answer the last message again. The replaced answer is never recalled."""
    from memorybot.chat import summarizing
    from memorybot.chat.turn import retry_turn

    last = state.last_messages(2) if state.user.is_owner and not state.last_turn.unanswered else []
    try:
        if len(last) == 2 and last[1].role == "assistant" and last[0].text.startswith(summarizing.COMMAND):
            yield from summarizing.summarize(state, last[0].text.removeprefix(summarizing.COMMAND), last[1].id)
        else:
            yield from retry_turn(state)
    finally:
        state.upkeep.start()


@command("/think", takes="[on|off]", is_open=True)
def think(state: SessionState, argument: str) -> Events:
    """Turn a thought before each answer on or off. It costs a request, and /why shows it."""
    state.user.set_preferences(think=on_or_off("/think", argument, state.user.preferences.think))
    yield Result(f"Thinking first is {'on' if state.user.preferences.think else 'off'}.")


@command("/reset", is_open=True)
def reset(state: SessionState, _: str) -> Events:
    """Erase your window and long-term memory. Summaries, facts and notes go too. Documents and logs stay."""

    def on_erase() -> None:
        state.user.leave_conversation()
        state.last_turn.erase()

    yield from reset_memory(state.workspace, state.user.id, state.dialog, on_erase)


def announce_conversation(state: SessionState) -> Events:
    """Say which conversation is being resumed, if one is."""
    if last := state.workspace.memory.conversations.last_messages(state.user.conversation, 2):
        asked = last[-1] if last[-1].status == "unanswered" else last[0]
        yield Notice(f'Going on from "{one_line(asked.text, 32)}" ({asked.time:%H:%M}). /new starts afresh.')
        if asked.status == "unanswered":
            yield Notice("That message got no answer. /retry sends it again.")
