"""Chooses the chat model and the embedders that the settings call for."""

import math
from collections.abc import Callable
from functools import cached_property

from memorybot.config import RateLimits, Settings
from memorybot.errors import ProviderError
from memorybot.events import Events
from memorybot.models.completions import CompletionsModel
from memorybot.models.endpoints import COMPATIBLE_PROVIDERS, find_endpoint
from memorybot.models.protocols import ChatModel, Embedder
from memorybot.models.rate_limit import MARGIN, Ledger, RateLimiter
from memorybot.models.tokens import TokenCounter

Disclose = Callable[[str], Events]  # tells the user, the first time, that their text goes to a host


class Models:
    """The chat model and the embedders of one set of settings, each created on first use."""

    def __init__(
        self, settings: Settings, disclose: Disclose | None, ledger: Callable[[], Ledger], counter: TokenCounter
    ) -> None:
        self.settings = settings
        self._disclose = disclose
        self._ledger = ledger
        self._counter = counter
        self._chat_limiter = self._limiter_for(settings.provider, settings.model)
        self.takes_tools = True  # until the chat model's server has refused them
        self.answers_to_hold: int | None = None  # until the chat model's reasoning has closed; read at the first
        self.side_calls_need_room = False  # until the chat model has used up the cap of one
        self._embedders: dict[str, Embedder] = {}

    def prompt_budget(self, answer_tokens: int) -> int:
        return int(min(self.settings.max_prompt_tokens, self._chat_limiter.largest_prompt(answer_tokens)))

    @cached_property
    def chat(self) -> ChatModel:
        provider = self.settings.provider
        if provider == "local":
            from memorybot.models.local_chat import LocalChatModel

            return LocalChatModel(self.settings, self._chat_limiter)
        if provider in COMPATIBLE_PROVIDERS:
            endpoint = find_endpoint(self.settings, provider)
            stays_here = provider == "ollama" and endpoint.is_on_this_machine
            return CompletionsModel(
                endpoint, self.settings.model, self._chat_limiter, None if stays_here else self._disclose
            )
        from memorybot.models.langchain_chat import LangChainModel

        return LangChainModel(self.settings, self._chat_limiter, self._disclose)

    @property
    def preferred_embedder(self) -> str:
        """The embedder of a new store."""
        settings = self.settings
        if settings.embedding_model:
            return _canonical(settings.embedding_model)
        has_key = settings.provider == "openai" and "OPENAI_API_KEY" in settings.values
        return "text-embedding-3-small" if has_key and find_endpoint(settings, "openai").is_openai else "local"

    def embedder(self, name: str) -> Embedder:
        """The embedder of that name, or a ProviderError where the settings do not allow calling it."""
        if (name := _canonical(name)) not in self._embedders:
            self._embedders[name] = self._create_embedder(name)
        return self._embedders[name]

    def _limiter_for(self, provider: str, model: str) -> RateLimiter:
        """A model's rate limiter. The settings' limits bind only the chat provider, and not another's embedder."""
        limits = self.settings.rates if provider == self.settings.provider else RateLimits()
        largest_turn = math.ceil(MARGIN * self.settings.usual_prompt_tokens) + self.settings.max_answer_tokens
        return RateLimiter(f"{provider} {model}", limits, self._ledger, self._counter, largest_turn)

    def _create_embedder(self, name: str) -> Embedder:
        if name == "local":
            from memorybot.models.local_embedder import LocalEmbedder

            return LocalEmbedder()
        if name == "multilingual":
            from memorybot.models.multilingual_embedder import MultilingualEmbedder

            return MultilingualEmbedder()
        from memorybot.models.remote_embedder import RemoteEmbedder

        settings = self.settings
        if settings.provider == "ollama" and not name.startswith("text-embedding-"):
            return RemoteEmbedder(find_endpoint(settings, "ollama"), name, self._limiter_for("ollama", name), None)
        # Whoever runs the chat model on their own machine does not expect text to leave it.
        is_allowed = name == settings.embedding_model or settings.provider not in ("local", "ollama")
        if not is_allowed or not {"OPENAI_API_KEY", "OPENAI_BASE_URL"} & settings.values.keys():
            raise ProviderError(
                f"The embedder {name} is remote, and the settings do not call it.",
                f"Run /reindex to switch to {self.preferred_embedder}, or set EMBEDDING_MODEL={name} and its key."
                if name != self.preferred_embedder
                else "Set OPENAI_API_KEY or OPENAI_BASE_URL, or set EMBEDDING_MODEL=local or multilingual.",
            )
        return RemoteEmbedder(
            find_endpoint(settings, "openai"), name, self._limiter_for("openai", name), self._disclose
        )


def is_embedded(embedder: str) -> bool:
    """Whether an embedder runs in this process."""
    return embedder.lower() in ("local", "multilingual")


def _canonical(embedder: str) -> str:
    """An embedder's name as records keep it. Only a server's names depend on their letter case."""
    return embedder.lower() if is_embedded(embedder) else embedder
