"""What to try when a server rejects a request that offers tools or holds their calls."""

from collections.abc import Callable, Sequence
from contextlib import closing

from memorybot.errors import ProviderError
from memorybot.events import Events, Steps, Text
from memorybot.models.protocols import Finish, ToolsRefusedError
from memorybot.models.rejections import RejectedError
from memorybot.models.tool_calls import holds_calls, sendable
from memorybot.types import ChatMessage, ToolSpec

Send = Callable[[Sequence[ChatMessage], Sequence[ToolSpec]], Steps[Finish]]


def with_tool_fallbacks(
    send: Send, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec], model: str
) -> Steps[Finish]:
    """Send a request. If it is rejected, send its calls as text, or else find out whether its tools are the cause."""
    try:
        return (yield from send(messages, tools))
    except RejectedError as error:
        if holds_calls(messages):
            return (yield from send(calls_as_text(messages), tools))
        if not tools:
            raise
        if error.blames_tools:
            raise tools_refused(model) from None
        if not error.mentions_tools:  # sending a refused request twice more would cost time, and seldom help
            raise ProviderError(error.message, f"{error.hint} LOOKUPS=0 sends it without tools.") from None
    yield from _until_accepted(send(messages, ()))  # raises if the cause is another
    try:
        return (yield from send(messages, tools))  # or the cause has passed
    except RejectedError:
        raise tools_refused(model) from None


def tools_refused(model: str) -> ToolsRefusedError:
    return ToolsRefusedError(f"{model} or its server takes no tools.", "Set LOOKUPS=0, or choose another MODEL.")


def calls_as_text(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Rewrite calls and results as ordinary messages, in which user and assistant take turns.

    Some servers take calls only beside `tools`, which the last round lacks, or only with data that we never got.
    """
    plain: list[ChatMessage] = []
    for message in messages:
        if message.role == "tool":
            earlier = f"{plain.pop().content}\n\n" if plain[-1].role == "user" else ""
            plain.append(ChatMessage("user", earlier + message.content))
        elif message.tool_calls:
            lines = [f"I looked up: {call.name} {call.arguments}" for call in map(sendable, message.tool_calls)]
            plain.append(ChatMessage("assistant", "\n".join([message.content, *lines]).strip()))
        else:
            plain.append(message)
    return plain


def _until_accepted(request: Steps[Finish]) -> Events:
    """Run a request up to its first text, which is not shown: its prompt promises lookups."""
    with closing(request):
        for event in request:
            if isinstance(event, Text):
                return
            yield event
