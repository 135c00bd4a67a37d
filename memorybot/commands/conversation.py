"""Commands on the conversation, and on what each turn sends."""

from memorybot.chat.state import ChatState
from memorybot.commands.registry import command, whole_argument, whole_number
from memorybot.errors import UsageError
from memorybot.events import Events, Notice, Result
from memorybot.text import count, one_line


@command("/context-config", "/cc", takes="[N]")
def context_config(state: ChatState, argument: str) -> Events:
    """Set how many passages from documents a turn sends. The default is 6, and 0 is off."""
    if argument:
        state.prefer(passages=whole_number(whole_argument(argument), "/cc"))
    yield Result(f"Passages a turn: {state.preferences.passages or '0 (off)'}.")


@command("/memory-config", "/mc", takes="[N]")
def memory_config(state: ChatState, argument: str) -> Events:
    """Set how many past conversations a turn recalls, in N x 1,000 characters. The default is 4, and 0 is off."""
    if argument:
        state.prefer(conversations=whole_number(whole_argument(argument), "/mc"))
    yield Result(f"Recalled conversations a turn: {state.preferences.conversations or '0 (off)'}.")


@command("/toggle-window-memory", "/wm", takes="[on|off]")
def toggle_window_memory(state: ChatState, argument: str) -> Events:
    """Turn the window, the last messages of this conversation, on or off."""
    state.prefer(window=switch("/wm", argument, state.preferences.window))
    yield Result(f"Window memory is {'on' if state.preferences.window else 'off'}.")


@command("/new")
def new(state: ChatState, _: str) -> Events:
    """Start a new conversation. Nothing is erased."""
    state.leave_conversation()
    state.workspace.memory.end_conversations(state.user, state.store_name)
    yield Result("This is a new conversation. The earlier ones can still be recalled.")


@command("/reset")
def reset(state: ChatState, _: str) -> Events:
    """Erase your window and long-term memory. Documents and logs stay."""
    memory = state.workspace.memory
    conversations, messages = memory.conversations.size(state.user)
    size = f"{count(messages, 'message')} in {count(conversations, 'conversation')}"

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
