"""An embedding model behind an OpenAI-compatible endpoint."""

import base64
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from memorybot.events import Events
from memorybot.models.endpoints import Endpoint
from memorybot.models.rate_limit import RateLimiter

if TYPE_CHECKING:
    from openai import OpenAI, RequestOptions

# OpenAI takes 8,192 tokens an input and 300,000 a request. A token is at least a byte, so these two limits
# together stay inside both without counting.
_MAX_BYTES = 2_300
_BATCH_SIZE = 128


class RemoteEmbedder:
    """An Embedder that calls /embeddings. `disclose` tells the user which host their text goes to."""

    def __init__(
        self, endpoint: Endpoint, name: str, limiter: RateLimiter, disclose: Callable[[str], Events] | None
    ) -> None:
        self.name = name
        self.is_paid = endpoint.provider != "ollama"
        self._endpoint = endpoint
        self._limiter = limiter
        self._disclose = disclose
        self.batch_size = int(max(1, min(_BATCH_SIZE, limiter.largest_prompt(0) / _MAX_BYTES)))

    @cached_property
    def _client(self) -> "OpenAI":
        from memorybot.models.connection import connect

        return connect(self._endpoint, self._limiter.observe)

    def warm_up(self) -> None:
        _ = self._client

    def prepare(self) -> Events:
        if self._disclose:
            yield from self._disclose(self._endpoint.host)

    def admit(self, texts: Sequence[str]) -> Events:
        return self._limiter.admit(_truncated(texts))

    def can_read(self, text: str) -> bool:
        return True

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> NDArray[np.float32]:
        from memorybot.models.connection import check_reply, explained, garbled

        body = {"model": self.name, "input": _truncated(texts), "encoding_format": "base64"}
        options: RequestOptions = {"timeout": self._endpoint.limits.max_query_seconds} if is_query else {}
        limit = "MAX_QUERY_SECONDS" if is_query else "MAX_SILENCE_SECONDS"
        # Ask for plain JSON: the SDK's typed method would validate each number of a vector separately.
        with explained(self._endpoint, self.name, "EMBEDDING_MODEL", limit):
            reply: Any = self._client.post("/embeddings", cast_to=object, body=body, options=options)
        check_reply(reply, self._endpoint, self.name)
        try:
            items = sorted(reply["data"], key=lambda item: item.get("index") or 0)
            vectors = np.array([_decode_vector(item["embedding"]) for item in items], np.float32)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise garbled(self._endpoint) from None
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise garbled(self._endpoint)
        vectors[~np.isfinite(vectors).all(axis=1)] = 0
        lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
        return np.asarray(vectors / np.where(lengths, lengths, 1), np.float32)


def _truncated(texts: Sequence[str]) -> list[str]:
    """Cut each text to the size limit. An empty one, which the API refuses, becomes a space."""
    return [text.encode()[:_MAX_BYTES].decode(errors="ignore") or " " for text in texts]


def _decode_vector(embedding: str | list[float]) -> NDArray[np.float32] | list[float]:
    """Decode a base64 vector. Some compatible servers send a list, whatever they are asked for."""
    return np.frombuffer(base64.b64decode(embedding), "<f4") if isinstance(embedding, str) else embedding
