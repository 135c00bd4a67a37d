"""Any other provider, through LangChain."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from memorybot.background import in_thread
from memorybot.config import Settings
from memorybot.errors import ProviderError, SettingsError
from memorybot.events import Events, Progress, Steps, Text
from memorybot.models.protocols import UPKEEP, Finish, contents, finish_of
from memorybot.models.rate_limit import RateLimiter
from memorybot.models.schemas import Schema
from memorybot.text import one_line
from memorybot.types import ChatMessage, ToolSpec, Usage

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage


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
        from langchain_core.messages import AIMessageChunk

        model = self._model(max_tokens)
        yield from self._limiter.admit(contents(messages), max_tokens)
        whole = AIMessageChunk(content="")
        with self._explained():
            for chunk in model.stream([(message.role, message.content) for message in messages]):
                whole += chunk
                if chunk.text:
                    yield Text(str(chunk.text))
        # Each provider has its own name for the reason, and its own words in it.
        said = whole.response_metadata.items()
        reason = next((str(value).lower() for key, value in said if value and key.lower().endswith("reason")), None)
        return finish_of("length" if reason == "max_tokens" else reason, _usage(whole), self._settings.provider)

    def complete(
        self,
        messages: Sequence[ChatMessage],
        max_tokens: int,
        name: str,
        schema: Schema,
        while_waiting: Callable[[], object] = lambda: None,
    ) -> Steps[tuple[str, Usage | None]]:
        """Ask without sending the schema: providers differ in how they take one, and the prompt describes the form."""
        model = self._model(max_tokens)

        def request() -> "AIMessage":
            with self._explained():
                return model.invoke([(message.role, message.content) for message in messages])

        yield from self._limiter.admit(contents(messages), max_tokens, is_upkeep=name == UPKEEP)
        reply = yield from in_thread(request, lambda: Progress(f"Asking {self._settings.model}"), while_waiting)
        return str(reply.text), _usage(reply)

    def _model(self, max_tokens: int) -> "BaseChatModel":
        if max_tokens not in self._models:
            self._models[max_tokens] = self._create(max_tokens)
        return self._models[max_tokens]

    def _create(self, max_tokens: int) -> "BaseChatModel":
        from langchain.chat_models import init_chat_model

        provider, model = self._settings.provider, self._settings.model
        if not model:
            raise SettingsError(
                f"PROVIDER is {provider}, which has no default model.",
                "Set MODEL for a LangChain provider, or set PROVIDER to openai, groq, ollama or local.",
            )
        # LangChain's packages read their keys from the environment, and know nothing of the home's .env.
        os.environ.update(self._settings.values)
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
        except SettingsError:
            raise
        except Exception as error:  # each provider's SDK has exceptions of its own, with no common base
            raise ProviderError(
                f"{self._settings.provider} failed: {one_line(str(error), 300)}", "Check PROVIDER, MODEL and its key."
            ) from None


def _usage(reply: "AIMessage") -> Usage | None:
    counted = reply.usage_metadata
    return Usage(counted["input_tokens"], counted["output_tokens"]) if counted else None
