"""An embedding model behind an OpenAI-compatible endpoint."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from memorybot.events import Events
from memorybot.models.endpoints import Endpoint

if TYPE_CHECKING:
    from openai.resources import Embeddings

# OpenAI takes 8,192 tokens an input and 300,000 a request. A token is at least a byte, so these two limits
# together stay inside both without counting.
_MAX_BYTES = 2_300
_BATCH_SIZE = 128
_QUERY_SECONDS = 10  # a turn is better off with keywords alone than with a long wait


class RemoteEmbedder:
    batch_size = _BATCH_SIZE

    def __init__(self, endpoint: Endpoint, name: str, disclose: Callable[[str], Events] | None) -> None:
        self.name = name
        self.is_paid = endpoint.provider != "ollama"
        self._endpoint = endpoint
        self._disclose = disclose

    @cached_property
    def _embeddings(self) -> "Embeddings":
        from memorybot.models.connection import connect

        return connect(self._endpoint).embeddings

    def warm_up(self) -> None:
        _ = self._embeddings

    def prepare(self) -> Events:
        if self._disclose:
            yield from self._disclose(self._endpoint.host)

    def can_read(self, text: str) -> bool:
        return True

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        from openai import not_given

        from memorybot.models.connection import explained, garbled

        inputs = [text.encode()[:_MAX_BYTES].decode(errors="ignore") or " " for text in texts]
        timeout = _QUERY_SECONDS if len(texts) == 1 else not_given
        try:
            with explained(self._endpoint, self.name, "EMBEDDING_MODEL"):
                reply = self._embeddings.create(model=self.name, input=inputs, timeout=timeout)
            items = sorted(reply.data, key=lambda item: item.index or 0)
            vectors = np.array([item.embedding for item in items], np.float32)
        except (AttributeError, TypeError, ValueError):
            raise garbled(self._endpoint) from None
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise garbled(self._endpoint)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12), np.float32)
