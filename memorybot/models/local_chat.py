"""The embedded chat model: llama.cpp's server inside this process, on a loopback port with a random key."""

import secrets
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from memorybot.config import Settings
from memorybot.errors import ProviderError
from memorybot.events import Events, Steps
from memorybot.models.completions import CompletionsModel
from memorybot.models.downloads import model_folder
from memorybot.models.endpoints import Endpoint
from memorybot.models.protocols import Finish
from memorybot.models.rate_limit import RateLimiter
from memorybot.models.schemas import Schema
from memorybot.types import ChatMessage, ToolSpec


def gguf_path(repository: str) -> Path:
    return model_folder(repository) / "model-q8_0.gguf"


def fetch_model(repository: str) -> Events:
    from filelock import FileLock

    from memorybot.models.smollm import build_gguf

    path = gguf_path(repository)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.is_file():
            yield from build_gguf(repository, path)


class LocalChatModel:
    def __init__(self, settings: Settings, limiter: RateLimiter) -> None:
        self._limiter = limiter
        self._settings = settings
        self._path = settings.local_model or gguf_path(settings.model)
        self._lock = threading.Lock()
        self._client: CompletionsModel | None = None

    def warm_up(self) -> None:
        if self._path.is_file():
            self._started().warm_up()

    def prepare(self) -> Events:
        if self._path.is_file():
            return
        if self._settings.local_model:
            raise ProviderError(f"There is no file {self._path}.", "Set LOCAL_MODEL to a GGUF file, or remove it.")
        yield from fetch_model(self._settings.model)

    def stream(self, messages: Sequence[ChatMessage], max_tokens: int, tools: Sequence[ToolSpec] = ()) -> Steps[Finish]:
        return self._started().stream(messages, max_tokens, tools)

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
        return self._started().complete(messages, max_tokens, name, schema, while_waiting, enforce=enforce)

    def _started(self) -> CompletionsModel:
        with self._lock:
            self._client = self._client or self._start()
            return self._client

    def _start(self) -> CompletionsModel:
        import xllamacpp

        key = secrets.token_urlsafe()
        parameters = xllamacpp.CommonParams()
        parameters.model.path = str(self._path)
        # The budget is in tiktoken's tokens. A small vocabulary needs up to four times as many outside English.
        parameters.n_ctx = 4 * self._settings.max_prompt_tokens + self._settings.max_answer_tokens
        parameters.n_parallel = 2 if self._settings.upkeep else 1  # a turn does not queue behind upkeep
        parameters.n_ctx *= parameters.n_parallel
        parameters.hostnames = ["127.0.0.1"]
        parameters.port = 0
        parameters.api_keys = [key]
        parameters.ui = False
        parameters.offline = True
        parameters.verbosity = 0
        parameters.cache_ram_mib = 0
        try:
            self._server = xllamacpp.Server(parameters)  # it runs for as long as this reference lives
        except RuntimeError as error:
            hint = "Set LOCAL_MODEL to a sound GGUF file." if self._settings.local_model else "Delete it to rebuild it."
            raise ProviderError(f"Cannot load the model {self._path}.", hint) from error
        endpoint = Endpoint("local", f"{self._server.listening_address}/v1", key, self._settings.limits)
        # Small models stray from their sources when they sample freely.
        return CompletionsModel(endpoint, self._settings.model, self._limiter, temperature=0)
