"""The client for OpenAI, Groq, Ollama, the embedded model and any compatible server.

It speaks Chat Completions. Only requests with tools go to the Responses API, and only for models that need that.
"""

import json
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

from memorybot.background import in_thread
from memorybot.errors import ProviderError
from memorybot.events import Events, Progress, Steps, Text
from memorybot.models.completions_format import PATH, CompletionsRequest, read_usage, request_body
from memorybot.models.endpoints import Endpoint, needs_responses_for_tools
from memorybot.models.protocols import UPKEEP, Finish, contents
from memorybot.models.rate_limit import RateLimiter
from memorybot.models.rejections import FailedCallError, RejectedError, UnknownPathError
from memorybot.models.retry import retrying
from memorybot.models.tokens import request_texts
from memorybot.models.tool_calls import failed_call, holds_calls, with_calls
from memorybot.models.tool_fallbacks import with_tool_fallbacks
from memorybot.types import ChatMessage, ToolSpec, Usage

if TYPE_CHECKING:
    from openai import OpenAI

    from memorybot.models.schemas import Schema

_ATTEMPTS = 3
_UPKEEP_SECONDS = 600  # a model on a CPU may need minutes


class _Request(Protocol):
    """A streamed request in one wire format, which also reads its answer."""

    path: str
    body: dict[str, Any]
    reason: str | None  # why the answer ended, once it has
    failure: object  # an error in the stream that the SDK does not raise

    def read(self, event: dict[str, Any], /) -> str:
        """Take in one event of the stream, and return its text."""

    def finish(self, text: str) -> Finish:
        """How the answer with this text ended. Raises if the stream broke off."""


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
    ) -> Steps[tuple[str, Usage | None]]:
        from memorybot.models.connection import explained, garbled

        seconds = max(self._endpoint.limits.max_silence_seconds, _UPKEEP_SECONDS if name == UPKEEP else 0)
        form = {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}
        body = {
            **request_body(self._endpoint, self._model, messages, max_tokens),
            **self._sampling,
            "response_format": form,
        }

        def request() -> Any:
            with explained(self._endpoint, self._model, "MODEL"):
                return self._client.post(PATH, cast_to=object, body=body, options={"timeout": seconds})

        texts = [*contents(messages), json.dumps(schema)]
        yield from self._limiter.admit(texts, max_tokens, is_upkeep=name == UPKEEP)
        reply = yield from in_thread(request, lambda: Progress(f"Asking {self._model}"), while_waiting)
        try:
            return str(reply["choices"][0]["message"].get("content") or ""), read_usage(reply)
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
            yield from self._read(request, events, said)
        except FailedCallError as error:
            if tools or (said and holds_calls(messages)):
                return with_calls(Finish("tool_calls", None), "".join(said), [failed_call(error.generated)])
            # In the last round, the calls in the history tempt the model. It may answer once they are plain text.
            raise (error if said else RejectedError(error.message, error.hint)) from None
        return request.finish("".join(said))

    def _post(self, request: _Request) -> Any:
        from openai import Stream

        from memorybot.models.connection import explained

        body = request.body | self._sampling
        # Plain values in and out: the SDK's typed methods take longer than the retrieval before them.
        with explained(self._endpoint, self._model, "MODEL"):
            return self._client.post(request.path, cast_to=object, body=body, stream=True, stream_cls=Stream[object])

    def _read(self, request: _Request, events: Any, said: list[str]) -> Events:
        """Hand a stream's events to `request`. Their text is yielded, and added to `said`."""
        from memorybot.models.connection import explained, garbled, stream_error

        try:
            with events, explained(self._endpoint, self._model, "MODEL"):
                if "html" in events.response.headers.get("content-type", ""):
                    raise garbled(self._endpoint)
                for event in events:
                    try:
                        text = request.read(event)
                    except (AttributeError, LookupError, TypeError, ValueError):
                        raise garbled(self._endpoint) from None
                    if request.failure is not None:
                        raise stream_error(request.failure, self._endpoint, self._model)
                    if text:
                        said.append(text)
                        yield Text(text)
        except ProviderError:
            if request.reason is None:  # after the reason, only the count of tokens is lost
                raise
