"""The Chat Completions wire format: the body of a request, and the chunks of its stream."""

from collections.abc import Sequence
from typing import Any

from memorybot.models.endpoints import Endpoint, request_parameters
from memorybot.models.protocols import Finish, finish_of
from memorybot.models.tool_calls import CallCollector, sendable, with_calls
from memorybot.types import ChatMessage, ToolSpec, Usage

PATH = "/chat/completions"


class CompletionsRequest:
    """One streamed request to Chat Completions, and what has arrived of its answer."""

    path = PATH

    def __init__(
        self,
        endpoint: Endpoint,
        model: str,
        messages: Sequence[ChatMessage],
        max_tokens: int,
        tools: Sequence[ToolSpec],
    ) -> None:
        streaming = {"stream": True, "stream_options": {"include_usage": True}}
        self.body = streaming | request_body(endpoint, model, messages, max_tokens)
        if tools:
            self.body["tools"] = wire_tools(tools)
        self.reason: str | None = None
        self.received = 0
        self._max_tokens = max_tokens
        self._has_closing_chunk = False
        self._host = endpoint.host
        self._messages = messages
        self._usage: Usage | None = None
        self._calls = CallCollector()
        self._reasoning: list[str] = []
        self._extra_content: dict[int, object] = {}  # by the position of its call

    def read(self, chunk: dict[str, Any]) -> str:
        choice = (chunk.get("choices") or [{}])[0]
        delta = choice.get("delta") or choice.get("message") or {}
        content = delta.get("content") or delta.get("refusal")
        text = read_text(content)
        if isinstance(reasoning := delta.get("reasoning_content"), str):
            self._reasoning.append(reasoning)
        for fragment in delta.get("tool_calls") or ():
            self._read_call(fragment)
        # Servers have many names for reasoning, so any field counts.
        self.received += _longest_text([value for key, value in delta.items() if key != "role"])
        has_groq_given_up = (chunk.get("x_groq") or {}).get("error")
        self._usage = read_usage(chunk) or self._usage
        self._has_closing_chunk = bool(chunk.get("usage")) and not chunk.get("choices")
        self.reason = self.reason or ("error" if has_groq_given_up else choice.get("finish_reason") or None)
        return text

    def finish(self, text: str, is_done: bool) -> Finish:
        calls = self._calls.calls(self._messages)
        if self.reason is None and (is_done or self._has_closing_chunk):  # some gateways never give a reason
            self.reason = implied_reason(self._usage, self._max_tokens)
        echoed: dict[str, Any] = {}
        if self._reasoning:
            echoed["reasoning_content"] = "".join(self._reasoning)
        if self._extra_content:
            echoed["extra_content"] = {calls[position].id: extra for position, extra in self._extra_content.items()}
        return with_calls(finish_of(self.reason, self._usage, self._host), text, calls, echoed)

    def _read_call(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments")
        position = self._calls.add(fragment.get("index"), fragment.get("id"), name, arguments)
        if position is not None and fragment.get("extra_content"):
            self._extra_content[position] = fragment["extra_content"]


def _longest_text(value: object) -> int:
    """The length of the longest string in a JSON value. A gateway may send each word twice, and with many labels."""
    if isinstance(value, dict | list):
        return max(map(_longest_text, value.values() if isinstance(value, dict) else value), default=0)
    return len(value) if isinstance(value, str) else 0


def request_body(endpoint: Endpoint, model: str, messages: Sequence[ChatMessage], max_tokens: int) -> dict[str, Any]:
    refuses_unknown_keys = endpoint.is_openai or endpoint.provider == "groq"
    return {
        "model": model,
        "messages": [wire_message(message, echo=not refuses_unknown_keys) for message in messages],
        **request_parameters(endpoint, model, max_tokens),
    }


def wire_tools(tools: Sequence[ToolSpec]) -> list[dict[str, Any]]:
    return [{"type": "function", "function": vars(tool)} for tool in tools]


def wire_message(message: ChatMessage, *, echo: bool) -> dict[str, Any]:
    """A message as it is sent. With `echo`, calls go back with DeepSeek's reasoning and Gemini's signatures."""
    fields: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.role == "tool":
        fields["tool_call_id"] = message.tool_call_id
    if not message.tool_calls:
        return fields
    echoed = (message.provider_data if echo else None) or {}
    if not message.content.strip():
        fields["content"] = None  # as OpenAI writes it; some servers refuse an empty text
    if "reasoning_content" in echoed:
        fields["reasoning_content"] = echoed["reasoning_content"]
    fields["tool_calls"] = []
    for call in map(sendable, message.tool_calls):
        sent = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        extra = echoed.get("extra_content", {}).get(call.id)
        fields["tool_calls"].append(sent | ({"extra_content": extra} if extra else {}))
    return fields


def read_text(content: Any) -> str:
    """The text of a message or a delta. Mistral's is a list of blocks, among which is its reasoning."""
    if isinstance(content, list):
        return "".join(block["text"] for block in content if block.get("type", "text") == "text")
    return "" + (content or "")  # raises for what is no string


def implied_reason(usage: Usage | None, max_tokens: int) -> str:
    """The finish reason of a reply that ended properly, but gave none."""
    return "length" if usage and usage.completion_tokens >= max_tokens else "stop"


def read_usage(reply: dict[str, Any]) -> Usage | None:
    counted = reply.get("usage")
    if not counted:
        return None
    return Usage(int(counted.get("prompt_tokens") or 0), int(counted.get("completion_tokens") or 0))
