"""The one Chat Completions client: for OpenAI, Groq, Ollama, the embedded model and any compatible server."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memorybot.errors import ProviderError
from memorybot.events import Events, Steps, Text
from memorybot.models.endpoints import Endpoint, request_parameters
from memorybot.models.protocols import Finish
from memorybot.models.retry import retrying
from memorybot.types import ChatMessage, Usage

if TYPE_CHECKING:
    from openai.resources.chat import Completions

_ATTEMPTS = 3


class CompletionsModel:
    def __init__(
        self, endpoint: Endpoint, model: str, disclose: Callable[[str], Events] | None = None, **sampling: float
    ) -> None:
        self._endpoint = endpoint
        self._model = model
        self._disclose = disclose
        self._sampling = sampling

    @cached_property
    def _completions(self) -> "Completions":
        from memorybot.models.connection import connect

        return connect(self._endpoint).chat.completions

    def warm_up(self) -> None:
        _ = self._completions

    def prepare(self) -> Events:
        if self._disclose:
            yield from self._disclose(self._endpoint.host)

    def stream(self, messages: Sequence[ChatMessage], max_tokens: int) -> Steps[Finish]:
        from memorybot.models.connection import explained, garbled

        def request() -> Any:
            with explained(self._endpoint, self._model, "MODEL"):
                return self._completions.create(
                    stream=True, stream_options={"include_usage": True}, **self._request(messages, max_tokens)
                )

        reason = usage = None
        chunks = yield from retrying(request, _ATTEMPTS)
        with chunks, explained(self._endpoint, self._model, "MODEL"):
            if "html" in chunks.response.headers.get("content-type", ""):
                raise garbled(self._endpoint)
            for chunk in chunks:
                if counted := getattr(chunk, "usage", None):
                    usage = Usage(counted.prompt_tokens or 0, counted.completion_tokens or 0)
                if (getattr(chunk, "x_groq", None) or {}).get("error"):
                    break
                for choice in getattr(chunk, "choices", None) or ():
                    if choice.delta and (text := choice.delta.content or choice.delta.refusal):
                        yield Text(text)
                    reason = choice.finish_reason or reason
        if reason is None:  # the SDK takes a body that ends early for a complete one
            raise ProviderError(f"The answer from {self._endpoint.host} broke off before its end.", "Ask again.")
        return Finish(reason, usage)

    def _request(self, messages: Sequence[ChatMessage], max_tokens: int) -> dict[str, Any]:
        return {
            "model": self._model,
            "messages": [asdict(message) for message in messages],
            **request_parameters(self._endpoint, self._model, max_tokens),
            **self._sampling,
        }
