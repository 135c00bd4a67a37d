"""The one Chat Completions client: for OpenAI, Groq, Ollama, the embedded model and any compatible server."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from memorybot.background import in_thread
from memorybot.errors import ProviderError
from memorybot.events import Events, Progress, Steps, Text
from memorybot.models.endpoints import Endpoint, request_parameters
from memorybot.models.protocols import UPKEEP, Finish, contents, finish_of
from memorybot.models.rate_limit import RateLimiter
from memorybot.models.retry import retrying
from memorybot.types import ChatMessage, ToolCall, ToolSpec, Usage

if TYPE_CHECKING:
    from openai import OpenAI

    from memorybot.models.schemas import Schema

_ATTEMPTS = 3
_UPKEEP_SECONDS = 600  # a model on a CPU may need minutes
_PATH = "/chat/completions"


class CompletionsModel:
    def __init__(
        self,
        endpoint: Endpoint,
        model: str,
        limiter: RateLimiter,
        disclose: Callable[[str], Events] | None = None,
        **sampling: float,
    ) -> None:
        self._endpoint = endpoint
        self._model = model
        self._limiter = limiter
        self._disclose = disclose
        self._sampling = sampling

    @cached_property
    def _client(self) -> "OpenAI":
        from memorybot.models.connection import connect

        return connect(self._endpoint, self._limiter.observe)

    def warm_up(self) -> None:
        _ = self._client

    def prepare(self) -> Events:
        if self._disclose:
            yield from self._disclose(self._endpoint.host)

    def stream(self, messages: Sequence[ChatMessage], max_tokens: int, tools: Sequence[ToolSpec] = ()) -> Steps[Finish]:
        from openai import Stream

        from memorybot.models.connection import explained, garbled

        body = {"stream": True, "stream_options": {"include_usage": True}, **self._request(messages, max_tokens)}
        if tools:
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in tools]
        said: list[str] = []
        calls: dict[int, ToolCall] = {}

        def request() -> Any:
            # Plain values in and out: the SDK's typed methods take longer than the retrieval before them.
            with explained(self._endpoint, self._model, "MODEL"):
                return self._client.post(_PATH, cast_to=object, body=body, stream=True, stream_cls=Stream[object])

        reason = usage = None
        chunks = yield from retrying(request, _ATTEMPTS, partial(self._limiter.admit, contents(messages), max_tokens))
        try:
            with chunks, explained(self._endpoint, self._model, "MODEL"):
                if "html" in chunks.response.headers.get("content-type", ""):
                    raise garbled(self._endpoint)
                for chunk in chunks:
                    try:
                        text, ending, counted = _read_chunk(chunk)
                        _add_calls(calls, chunk)
                    except (AttributeError, LookupError, TypeError, ValueError):
                        raise garbled(self._endpoint) from None
                    if text:
                        said.append(text)
                        yield Text(text)
                    reason, usage = reason or ending, counted or usage
        except ProviderError:
            if reason is None:  # after the reason, only the count of tokens is lost
                raise
        reply = ChatMessage("assistant", "".join(said), tuple(calls.values())) if calls else None
        return replace(finish_of(reason, usage, self._endpoint.host), reply=reply)

    def complete(
        self,
        messages: Sequence[ChatMessage],
        max_tokens: int,
        name: str,
        schema: "Schema",
        while_waiting: Callable[[], object] = lambda: None,
    ) -> Steps[tuple[str, Usage | None]]:
        from memorybot.models.connection import explained, garbled

        seconds = max(self._endpoint.limits.max_silence_seconds, _UPKEEP_SECONDS if name == UPKEEP else 0)
        form = {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}
        body = {**self._request(messages, max_tokens), "response_format": form}

        def request() -> Any:
            with explained(self._endpoint, self._model, "MODEL"):
                return self._client.post(_PATH, cast_to=object, body=body, options={"timeout": seconds})

        texts = [*contents(messages), json.dumps(schema)]
        yield from self._limiter.admit(texts, max_tokens, is_upkeep=name == UPKEEP)
        reply = yield from in_thread(request, lambda: Progress(f"Asking {self._model}"), while_waiting)
        try:
            return str(reply["choices"][0]["message"].get("content") or ""), _usage(reply)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise garbled(self._endpoint) from None

    def _request(self, messages: Sequence[ChatMessage], max_tokens: int) -> dict[str, Any]:
        return {
            "model": self._model,
            "messages": list(map(_on_the_wire, messages)),
            **request_parameters(self._endpoint, self._model, max_tokens),
            **self._sampling,
        }


def _on_the_wire(message: ChatMessage) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_calls:
        fields["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
    return fields | ({"tool_call_id": message.tool_call_id} if message.role == "tool" else {})


def _add_calls(calls: dict[int, ToolCall], chunk: dict[str, Any]) -> None:
    for piece in ((chunk.get("choices") or [{}])[0].get("delta") or {}).get("tool_calls") or ():
        index, function = piece.get("index", len(calls)), piece.get("function") or {}
        call = calls.get(index, ToolCall(piece.get("id") or "", function.get("name") or "", ""))
        calls[index] = replace(call, arguments=call.arguments + (function.get("arguments") or ""))


def _read_chunk(chunk: dict[str, Any]) -> tuple[str, str | None, Usage | None]:
    """Its text, why the answer ends there, and the usage."""
    choice = (chunk.get("choices") or [{}])[0]
    delta = choice.get("delta") or {}
    text = "" + (delta.get("content") or delta.get("refusal") or "")  # raises for what is no string
    has_groq_given_up = (chunk.get("x_groq") or {}).get("error")
    return text, "error" if has_groq_given_up else choice.get("finish_reason") or None, _usage(chunk)


def _usage(reply: dict[str, Any]) -> Usage | None:
    counted = reply.get("usage")
    if not counted:
        return None
    return Usage(int(counted.get("prompt_tokens") or 0), int(counted.get("completion_tokens") or 0))
