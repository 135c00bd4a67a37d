"""The client for OpenAI, Groq, Ollama, the embedded model and any compatible server.

It speaks Chat Completions. Only requests with tools go to the Responses API, and only for models that need that.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

from memorybot.background import in_thread
from memorybot.errors import ProviderError
from memorybot.events import Events, Progress, Steps, Text
from memorybot.models.completions_format import (
    PATH,
    CompletionsRequest,
    implied_reason,
    read_text,
    read_usage,
    request_body,
)
from memorybot.models.endpoints import Endpoint, needs_responses_for_tools
from memorybot.models.protocols import UPKEEP, Finish, contents, longest_reply, usual_reason
from memorybot.models.rate_limit import RateLimiter
from memorybot.models.rejections import FailedCallError, RejectedError, UnknownPathError
from memorybot.models.retry import retrying
from memorybot.models.tokens import request_texts
from memorybot.models.tool_calls import failed_call, holds_calls, with_calls
from memorybot.models.tool_fallbacks import with_tool_fallbacks
from memorybot.types import ChatMessage, ToolSpec

if TYPE_CHECKING:
    from openai import OpenAI

    from memorybot.models.schemas import Schema
    from memorybot.models.streams import EventStream

_ATTEMPTS = 3
_UPKEEP_SECONDS = 600  # a model on a CPU may need minutes
_FORMATS = ("json_schema", "json_object", None)  # of a side call's reply, the strictest first


class _Request(Protocol):
    """A streamed request in one wire format, which also reads its answer."""

    path: str
    body: dict[str, Any]
    reason: str | None  # why the answer ended, once it has
    received: int  # characters of text, reasoning and calls. A keep-alive adds none

    def read(self, event: dict[str, Any], /) -> str:
        """Take in one event of the stream, and return its text."""

    def finish(self, text: str, is_done: bool) -> Finish:
        """How the answer with this text ended. Raises if the stream broke off. `is_done` says that [DONE] came."""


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
        self._needs_responses = needs_responses_for_tools(endpoint, model)
        self._has_responses = True  # until the server shows otherwise
        self._formats: Sequence[str | None] = _FORMATS  # without those that the server has refused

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
        return with_tool_fallbacks(partial(self._route, max_tokens), messages, tools, self._model)

    def complete(
        self,
        messages: Sequence[ChatMessage],
        max_tokens: int,
        name: str,
        schema: "Schema",
        while_waiting: Callable[[], object] = lambda: None,
        *,
        enforce: bool = True,
    ) -> Steps[tuple[str, Finish]]:
        seconds = max(self._endpoint.limits.max_silence_seconds, _UPKEEP_SECONDS if name == UPKEEP else 0)
        formats = self._formats if enforce else [None]
        while True:
            body = self._side_call(messages, max_tokens, name, schema, formats[0])
            texts = [*contents(messages), json.dumps(schema)]
            yield from self._limiter.admit(texts, max_tokens, is_upkeep=name == UPKEEP)
            request = partial(self._whole_reply, body, max_tokens, seconds)
            try:
                reply = yield from in_thread(request, lambda: Progress(f"Asking {self._model}"), while_waiting)
            except RejectedError:  # servers word this refusal as they like, so only the next format's success tells
                if not (formats := formats[1:]):
                    raise
            else:
                self._formats = formats if enforce else self._formats
                return reply

    def _side_call(
        self, messages: Sequence[ChatMessage], max_tokens: int, name: str, schema: "Schema", kind: str | None
    ) -> dict[str, Any]:
        """The body of a side call. Unless this kind of response format takes the schema, the first message has it."""
        form: dict[str, Any] = {"type": kind}
        if kind == "json_schema":
            form["json_schema"] = {"name": name, "strict": True, "schema": schema}
        else:
            described = f"{messages[0].content}\n\nIts json schema: {json.dumps(schema, separators=(',', ':'))}"
            messages = [replace(messages[0], content=described), *messages[1:]]
        body = request_body(self._endpoint, self._model, messages, max_tokens) | self._sampling
        return body | ({"response_format": form} if kind else {})

    def _whole_reply(self, body: dict[str, Any], max_tokens: int, seconds: int) -> tuple[str, Finish]:
        from memorybot.models.connection import check_reply, explained, garbled

        with explained(self._endpoint, self._model, "MODEL"):
            reply: Any = self._client.post(PATH, cast_to=object, body=body, options={"timeout": seconds})
        check_reply(reply, self._endpoint, self._model)
        try:
            choice, usage = reply["choices"][0], read_usage(reply)
            reason = usual_reason(choice.get("finish_reason") or implied_reason(usage, max_tokens))
            return read_text(choice["message"].get("content")), Finish(reason, usage)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise garbled(self._endpoint) from None

    def _route(self, max_tokens: int, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec]) -> Steps[Finish]:
        """Send a request to the API that takes it, and remember what the server's refusals say about that."""
        if self._needs_responses and self._has_responses and (tools or holds_calls(messages)):
            from memorybot.models.responses_format import ResponsesRequest

            try:
                responses = ResponsesRequest(self._endpoint, self._model, messages, max_tokens, tools)
                return (yield from self._stream(responses, messages, max_tokens, tools))
            except UnknownPathError:
                self._has_responses = False
        try:
            completions = CompletionsRequest(self._endpoint, self._model, messages, max_tokens, tools)
            return (yield from self._stream(completions, messages, max_tokens, tools))
        except RejectedError as error:
            if not tools or error.parameter != "reasoning_effort" or self._needs_responses:
                raise
        self._needs_responses = True
        return (yield from self._route(max_tokens, messages, tools))

    def _stream(
        self, request: _Request, messages: Sequence[ChatMessage], max_tokens: int, tools: Sequence[ToolSpec]
    ) -> Steps[Finish]:
        """Stream one request. A call that the provider could not parse comes out as a wrong call."""
        admit = partial(self._limiter.admit, request_texts(messages, tools), max_tokens)
        said: list[str] = []
        try:
            events = yield from retrying(partial(self._post, request), _ATTEMPTS, admit)
            yield from self._read(request, events, said, longest_reply(max_tokens))
        except FailedCallError as error:
            if tools or (said and holds_calls(messages)):
                return with_calls(Finish("tool_calls", None), "".join(said), [failed_call(error.generated)])
            # In the last round, the calls in the history tempt the model. It may answer once they are plain text.
            raise (error if said else RejectedError(error.message, error.hint)) from None
        return request.finish("".join(said), events.is_done)

    def _post(self, request: _Request) -> "EventStream":
        from openai import Stream

        from memorybot.models.connection import explained
        from memorybot.models.streams import EventStream

        body = request.body | self._sampling
        # Plain values in and out: the SDK's typed methods take longer than the retrieval before them.
        with explained(self._endpoint, self._model, "MODEL"):
            reply = self._client.post(request.path, cast_to=object, body=body, stream=True, stream_cls=Stream[object])
        return EventStream(reply.response)

    def _read(self, request: _Request, events: "EventStream", said: list[str], longest: int) -> Events:
        """Hand a stream's events to `request`, up to `longest` characters. Text is yielded, and added to `said`."""
        from memorybot.models.connection import check_reply, explained, garbled

        try:
            with closing(events), explained(self._endpoint, self._model, "MODEL"):
                for event in events:
                    check_reply(event, self._endpoint, self._model)
                    before = request.received
                    try:
                        text = request.read(event)
                    except (AttributeError, LookupError, TypeError, ValueError):
                        raise garbled(self._endpoint) from None
                    if request.received == before and not text:
                        continue
                    events.watchdog.reset()
                    if text:
                        said.append(text)
                        yield Text(text)
                    elif not said:
                        yield Progress(f"Asking {self._model}")  # it reasons, and can be cancelled meanwhile
                    if request.received > longest:
                        request.reason = "length"
                        return
        except ProviderError:
            if request.reason is None:  # after the reason, only the count of tokens is lost
                raise
