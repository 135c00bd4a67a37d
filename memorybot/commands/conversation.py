"""Commands on the conversation, and on what each turn sends."""

from memorybot.chat.state import ChatState
from memorybot.commands.registry import command, whole_argument, whole_number
from memorybot.errors import UsageError
from memorybot.events import Events, Notice, Question, Result, Table
from memorybot.text import count, one_line

_LISTED = 20


@command("/context-config", "/cc", takes="[N]", is_open=True)
def context_config(state: ChatState, argument: str) -> Events:
    """Set how many passages a turn sends. The default is 6, and 0 is off."""
    if argument:
        state.prefer(passages=whole_number(whole_argument(argument), "/cc"))
    yield Result(f"Passages a turn: {state.preferences.passages or '0 (off)'}.")


@command("/memory-config", "/mc", takes="[N]", is_open=True)
def memory_config(state: ChatState, argument: str) -> Events:
    """Set how many conversations a turn recalls. They share N x 1,000 characters. The default is 4, and 0 is off."""
    if argument:
        state.prefer(conversations=whole_number(whole_argument(argument), "/mc"))
    yield Result(f"Recalled conversations a turn: {state.preferences.conversations or '0 (off)'}.")


@command("/toggle-window-memory", "/wm", takes="[on|off]", is_open=True)
def toggle_window_memory(state: ChatState, argument: str) -> Events:
    """Turn the window on or off. It is the last messages of this conversation."""
    state.prefer(window=switch("/wm", argument, state.preferences.window))
    yield Result(f"Window memory is {'on' if state.preferences.window else 'off'}.")


@command("/new", is_open=True)
def new(state: ChatState, _: str) -> Events:
    """Start a new conversation. Nothing is erased."""
    state.leave_conversation()
    state.workspace.memory.end_conversations(state.user, state.store_name)
    state.upkeep.start()
    yield Result("This is a new conversation. The earlier ones can still be recalled.")


@command("/resume", takes="[N]", is_open=True)
def resume(state: ChatState, argument: str) -> Events:
    """Go on with an earlier conversation. Alone, it lists this store's by date and first line."""
    number = whole_number(whole_argument(argument), "/resume", least=1, most=100_000) if argument else 0
    recent = state.workspace.memory.conversations.recent(state.user, state.store_name, max(number, _LISTED) + 1)
    earlier = [one for one in recent if one[0] != state.conversation][: max(number, _LISTED)]

    def go_on(number: int) -> Events:
        if not 0 < number <= len(earlier):
            raise UsageError(f"There is no earlier conversation {number}.", "/resume lists them.")
        conversation, time, opening = earlier[number - 1]
        if not state.enter(conversation):
            raise UsageError("That conversation is open in another memorybot.", "Leave it there first.")
        yield Result(f'Going on with "{one_line(opening, 50)}" of {time:%Y-%m-%d}.')

    if number:
        yield from go_on(number)
    elif not earlier:
        yield Result("This store has no earlier conversation.")
    else:
        rows = [(str(n), f"{time:%Y-%m-%d %H:%M}", one_line(text, 56)) for n, (_, time, text) in enumerate(earlier, 1)]
        yield Table(("", "last message", "first line"), tuple(rows))
        if state.interactive:
            yield state.ask(
                Question("Which one?", tuple(row[0] for row in rows)), r"\d{1,6}", lambda match: go_on(int(match[0]))
            )
        else:
            yield Notice("/resume N goes on with one.")


@command("/retry", is_open=True)
def retry(state: ChatState, _: str) -> Events:
    """Answer the last message again. The replaced answer is never recalled."""
    from memorybot.chat.turn import retake_turn

    try:
        yield from retake_turn(state)
    finally:
        state.upkeep.start()


@command("/think", takes="[on|off]", is_open=True)
def think(state: ChatState, argument: str) -> Events:
    """Turn a thought before each answer on or off. It costs a request, and /why shows it."""
    state.prefer(think=switch("/think", argument, state.preferences.think))
    yield Result(f"Thinking first is {'on' if state.preferences.think else 'off'}.")


@command("/reset", is_open=True)
def reset(state: ChatState, _: str) -> Events:
    """Erase your window and long-term memory. Summaries, facts and notes go too. Documents and logs stay."""
    memory = state.workspace.memory
    conversations, messages = memory.conversations.size(state.user)
    size = f"{count(messages, 'message')} in {count(conversations, 'conversation')}"
    if facts := len(memory.facts.record.ids(state.user)):
        size += f" and {count(facts, 'fact')}"

    def erase() -> Events:
        state.leave_conversation()
        state.last_prompt = None
        memory.erase(state.user)
        yield Result(f"Erased {size}. Documents and daily logs stay.")

    yield from state.confirm(f"/new starts afresh and erases nothing. Erase {size}, in all stores, for good?", erase)


def announce_conversation(state: ChatState) -> Events:
    if last := state.workspace.memory.conversations.last_messages(state.conversation, 2):
        yield Notice(f'Going on from "{one_line(last[0].text, 32)}" ({last[0].time:%H:%M}). /new starts afresh.')


def switch(name: str, argument: str, current: bool) -> bool:
    """The state that a switch is to have: the one named, or else the other one."""
    if argument.lower() not in ("", "on", "off"):
        raise UsageError(f"{name} cannot be {argument!r}.", f"Write {name} on, {name} off, or {name} alone to toggle.")
    return argument.lower() == "on" if argument else not current
