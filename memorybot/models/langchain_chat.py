"""Any other provider, through LangChain."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from memorybot.background import in_thread, stoppable_items
from memorybot.config import Settings
from memorybot.errors import MemorybotError, ProviderError, SettingsError
from memorybot.events import Events, Progress, Steps, Text
from memorybot.models.completions_format import wire_message, wire_tools
from memorybot.models.protocols import UPKEEP, Finish, contents, usual_reason
from memorybot.models.rate_limit import RateLimiter
from memorybot.models.rejections import RejectedError, TooLongError, says_no_tools, says_too_long
from memorybot.models.schemas import Schema
from memorybot.models.tokens import request_texts
from memorybot.models.tool_calls import holds_calls
from memorybot.models.tool_fallbacks import tools_refused, with_tool_fallbacks
from memorybot.text import one_line
from memorybot.types import ChatMessage, ToolSpec

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.runnables import Runnable


class LangChainModel:
    def __init__(self, settings: Settings, limiter: RateLimiter, disclose: Callable[[str], Events] | None) -> None:
        self._settings = settings
        self._limiter = limiter
        self._disclose = disclose
        self._models: dict[int, BaseChatModel] = {}

    def warm_up(self) -> None:
        self._model(self._settings.max_answer_tokens)

    def prepare(self) -> Events:
        self.warm_up()
        if self._disclose:
            yield from self._disclose(self._settings.provider)

    def stream(self, messages: Sequence[ChatMessage], max_tokens: int, tools: Sequence[ToolSpec] = ()) -> Steps[Finish]:
        return with_tool_fallbacks(partial(self._stream, max_tokens), messages, tools, self._settings.model)

    def complete(
        self,
        messages: Sequence[ChatMessage],
        max_tokens: int,
        name: str,
        schema: Schema,
        while_waiting: Callable[[], object] = lambda: None,
        *,
        enforce: bool = True,
    ) -> Steps[tuple[str, Finish]]:
        """Ask without sending the schema: providers differ in how they take one, and the prompt describes the form."""
        from memorybot.models.langchain_format import read_reason, read_usage

        model = self._model(max_tokens)

        def request() -> "AIMessage":
            try:
                return model.invoke([(message.role, message.content) for message in messages])
            except Exception as error:  # each provider's SDK has exceptions of its own
                failure = self._failure(error)
                raise (RejectedError(failure.message, failure.hint) if _is_rejection(error) else failure) from None

        yield from self._limiter.admit(contents(messages), max_tokens, is_upkeep=name == UPKEEP)
        reply = yield from in_thread(request, lambda: Progress(f"Asking {self._settings.model}"), while_waiting)
        return str(reply.text), Finish(usual_reason(read_reason(reply) or "stop"), read_usage(reply))

    def _stream(self, max_tokens: int, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec]) -> Steps[Finish]:
        from memorybot.models.langchain_format import as_chunk, finish_of_chunks, to_langchain

        model = self._with_tools(self._model(max_tokens), tools)
        yield from self._limiter.admit(request_texts(messages, tools), max_tokens)
        chunks, has_spoken = [], False
        try:
            for chunk in stoppable_items(model.stream(list(map(to_langchain, messages)), **self._options(messages))):
                chunks.append(as_chunk(chunk))
                if chunk.text:
                    has_spoken = True
                    yield Text(str(chunk.text))
        except Exception as error:  # each provider's SDK has exceptions of its own
            failure = self._failure(error)
            if not has_spoken and _is_rejection(error):
                failure = RejectedError(failure.message, failure.hint, str(error))
            raise failure from None
        with self._explained():
            return finish_of_chunks(chunks, messages, self._settings.provider)

    def _with_tools(self, model: "BaseChatModel", tools: Sequence[ToolSpec]) -> "Runnable[Any, AIMessage]":
        with self._explained():
            try:
                return model.bind_tools(wire_tools(tools)) if tools else model
            except NotImplementedError:
                raise tools_refused(self._settings.model) from None

    def _options(self, messages: Sequence[ChatMessage]) -> dict[str, Any]:
        """DeepSeek wants its reasoning back with the calls. Its package drops that, so the messages are replaced."""
        if self._settings.provider != "deepseek" or not holds_calls(messages):
            return {}
        echoing = (replace(one, provider_data=(one.provider_data or {}).get("additional_kwargs")) for one in messages)
        return {"extra_body": {"messages": [wire_message(message, echo=True) for message in echoing]}}

    def _model(self, max_tokens: int) -> "BaseChatModel":
        if max_tokens not in self._models:
            self._models[max_tokens] = self._create(max_tokens)
        return self._models[max_tokens]

    def _create(self, max_tokens: int) -> "BaseChatModel":
        from langchain.chat_models import init_chat_model

        from memorybot.network import exempt_this_machine

        provider, model = self._settings.provider, self._settings.model
        if not model:
            raise SettingsError(
                f"PROVIDER is {provider}, which has no default model.",
                "Set MODEL for a LangChain provider, or set PROVIDER to openai, groq, ollama or local.",
            )
        # LangChain's packages read their keys from the environment, and know nothing of the home's .env.
        os.environ.update(self._settings.values)
        exempt_this_machine(self._settings.values.values())
        with self._explained():
            try:
                created: BaseChatModel = init_chat_model(model, model_provider=provider, max_tokens=max_tokens)
            except ImportError as error:
                package = re.search(r"langchain[-_][\w-]+", str(error))
                name = package[0].replace("_", "-") if package else f"langchain-{provider}"
                raise SettingsError(
                    f"PROVIDER={provider} needs the package {name}.", f"Install it: uv pip install {name}"
                ) from None
        return created

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except MemorybotError:
            raise
        except Exception as error:  # each provider's SDK has exceptions of its own, with no common base
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> ProviderError:
        message = f"{self._settings.provider} failed: {one_line(str(error), 300)}"
        return (TooLongError if says_too_long(str(error)) else ProviderError)(
            message, "Check PROVIDER, MODEL and its key."
        )


def _is_rejection(error: Exception) -> bool:
    """Whether the provider rejected the request's content. Not every package raises LangChain's standard errors."""
    from langchain_core.exceptions import ContextOverflowError, ModelInvalidRequestError

    if isinstance(error, ContextOverflowError) or says_too_long(str(error)):
        return False
    holders = (error, error.__cause__, getattr(error, "response", None))
    statuses = [getattr(holder, name, None) for holder in holders for name in ("status_code", "code")]
    is_invalid = isinstance(error, ModelInvalidRequestError) or 400 in statuses or 422 in statuses
    return is_invalid or says_no_tools(str(error)) or "ValidationException" in str(error)  # the last is Bedrock's 400
