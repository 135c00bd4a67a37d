"""The Responses wire format, which is the only way to offer tools to some of OpenAI's reasoning models."""

from collections.abc import Sequence
from typing import Any

from memorybot.models.endpoints import Endpoint
from memorybot.models.protocols import Finish, finish_of
from memorybot.models.tokens import HIDDEN_TOKENS
from memorybot.models.tool_calls import CallCollector, sendable, with_calls
from memorybot.types import ChatMessage, ToolSpec, Usage

_FEWEST_OUTPUT_TOKENS = 16  # the API refuses a lower cap
_KEEP_ALIVES = ("keepalive", "ping", "response.in_progress")
_CUT_REASONS = {None: "length", "max_output_tokens": "length", "content_filter": "content_filter"}


class ResponsesRequest:
    """One streamed request to the Responses API, and what has arrived of its answer.

    OpenAI is asked to store nothing, so the reasoning comes encrypted and goes back with the results of its calls.
    """

    path = "/responses"

    def __init__(
        self,
        endpoint: Endpoint,
        model: str,
        messages: Sequence[ChatMessage],
        max_tokens: int,
        tools: Sequence[ToolSpec],
    ) -> None:
        self.body: dict[str, Any] = {
            "model": model,
            "input": [item for message in messages for item in _input_items(message)],
            "max_output_tokens": max(max_tokens, _FEWEST_OUTPUT_TOKENS),
            "stream": True,
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        if tools:  # strict mode would make every optional parameter required
            self.body["tools"] = [{"type": "function", **vars(tool), "strict": False} for tool in tools]
        self.reason: str | None = None
        self.received = 0
        self._host = endpoint.host
        self._messages = messages
        self._max_tokens = max_tokens
        self._usage: Usage | None = None
        self._reasoning_tokens = 0
        self._calls = CallCollector()
        self._output: list[dict[str, Any]] = []

    def read(self, event: dict[str, Any]) -> str:
        if (kind := event.get("type")) not in _KEEP_ALIVES:
            self.received += len(str(event.get("delta") or " "))
        match kind:
            case "response.output_text.delta" | "response.refusal.delta":
                return "" + (event.get("delta") or "")  # raises for what is no string
            case "response.output_item.done":
                self._read_item(event["item"])
            case "response.completed":
                self._read_end(event["response"], "stop")
            case "response.incomplete":
                cause = (event["response"].get("incomplete_details") or {}).get("reason")
                self._read_end(event["response"], _CUT_REASONS.get(cause, "abort"))
        return ""

    def finish(self, text: str, is_done: bool) -> Finish:
        echoed = {"output": self._output, HIDDEN_TOKENS: self._reasoning_tokens}
        finish = finish_of(self.reason, self._usage, self._host)
        return with_calls(finish, text, self._calls.calls(self._messages), echoed)

    def _read_item(self, item: dict[str, Any]) -> None:
        """Keep an output item. Of a call only its place and item id are kept, since the message holds the rest."""
        if item["type"] == "function_call":
            if self._calls.add(len(self._output), item.get("call_id"), item["name"], item.get("arguments")) is None:
                return
            item = {"type": "function_call", "id": item.get("id")}
        self._output.append({key: value for key, value in item.items() if value is not None})

    def _read_end(self, response: dict[str, Any], reason: str) -> None:
        if not self._output:  # some gateways send the items only here
            for item in response.get("output") or ():
                self._read_item(item)
        if counted := response.get("usage"):
            self._usage = Usage(int(counted.get("input_tokens") or 0), int(counted.get("output_tokens") or 0))
            reasoning_tokens = int((counted.get("output_tokens_details") or {}).get("reasoning_tokens") or 0)
            self._reasoning_tokens = min(reasoning_tokens, self._max_tokens)
        self.reason = reason


def _input_items(message: ChatMessage) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.tool_call_id, "output": message.content}]
    said = [{"role": message.role, "content": message.content}]
    if not message.tool_calls:
        return said
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in map(sendable, message.tool_calls)
    ]
    output = (message.provider_data or {}).get("output")
    if not output or any(map(_is_only_a_reference, output)):
        return (said if message.content.strip() else []) + calls
    return [item | calls.pop(0) if item["type"] == "function_call" else item for item in output]


def _is_only_a_reference(item: dict[str, Any]) -> bool:
    """Whether this is reasoning without its content. The server would look for it by its id, and has stored nothing."""
    return item["type"] == "reasoning" and not (item.get("encrypted_content") or item.get("content"))
