"""Turns our messages into LangChain's, and its streamed chunks into a reply that can be sent back."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.ai import add_ai_message_chunks

from memorybot.models.protocols import Finish, finish_of
from memorybot.models.tool_calls import CallCollector, json_object, sendable, with_calls
from memorybot.types import ChatMessage, Usage


def to_langchain(message: ChatMessage) -> BaseMessage:
    """A message as LangChain takes it. Calls go back with all that came with them, such as signed thinking blocks."""
    if message.role == "tool":
        return ToolMessage(message.content, tool_call_id=message.tool_call_id)
    if message.role != "assistant":
        return (SystemMessage if message.role == "system" else HumanMessage)(message.content)
    calls = [
        {"id": call.id, "name": call.name, "args": json_object(call.arguments)}
        for call in map(sendable, message.tool_calls)
    ]
    return AIMessage(**{"content": message.content, **(message.provider_data or {})}, tool_calls=calls)


def as_chunk(message: AIMessage) -> AIMessageChunk:
    """A model that cannot stream yields one whole message."""
    return message if isinstance(message, AIMessageChunk) else AIMessageChunk(**message.model_dump(exclude={"type"}))


def finish_of_chunks(chunks: Sequence[AIMessageChunk], history: Sequence[ChatMessage], provider: str) -> Finish:
    """How a stream ended. Calls are joined here, since LangChain would complete broken JSON by guessing."""
    whole = add_ai_message_chunks(AIMessageChunk(content=""), *chunks)
    finish = finish_of(read_reason(whole), read_usage(whole), provider)
    collector = CallCollector()
    for chunk in chunks:
        for fragment in chunk.tool_call_chunks:
            collector.add(fragment["index"], fragment["id"], fragment["name"], fragment["args"])
    echoed: dict[str, object] = {
        "id": whole.id,
        "response_metadata": whole.response_metadata,
        # The raw calls may be broken, and a package that finds them here may send them.
        "additional_kwargs": {key: value for key, value in whole.additional_kwargs.items() if key != "tool_calls"},
    }
    if isinstance(whole.content, list):
        echoed["content"] = [block for block in whole.content if block]  # an empty chunk leaves an empty text
    return with_calls(finish, str(whole.text), collector.calls(history), echoed)


def read_reason(reply: AIMessage) -> str | None:
    """The finish reason, for which each provider has a name of its own."""
    said = reply.response_metadata.items()
    return next((str(value) for key, value in said if value and key.lower().endswith("reason")), None)


def read_usage(reply: AIMessage) -> Usage | None:
    counted = reply.usage_metadata
    return Usage(counted["input_tokens"], counted["output_tokens"]) if counted else None
