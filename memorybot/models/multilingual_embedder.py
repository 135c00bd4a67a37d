"""The built-in embedder for some fifty languages: paraphrase-multilingual-MiniLM-L12-v2 on ONNX Runtime."""

import json
import math
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from memorybot.errors import ProviderError
from memorybot.events import Events, Notice, Progress
from memorybot.models.downloads import download, model_folder, wait_for_lock
from memorybot.models.onnx_files import load_model, load_tokenizer, reporting_damage
from memorybot.models.safetensors import map_tensors

_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FILES = ("tokenizer.json", "words.npy", "encoder.onnx")
_WINDOW_TOKENS = 126  # with its first and last token, the most that the model was trained on
_MAX_CHARACTERS = 4_096


class MultilingualEmbedder:
    """A CrossLingualEmbedder that runs on the CPU, and downloads and converts its model on first use."""

    name = "multilingual"
    batch_size = 64
    is_paid = False
    least_similarity = 0.25  # its cosines run higher than the local embedder's

    def __init__(self) -> None:
        self._folder = model_folder(_REPOSITORY)
        self._lock = threading.Lock()
        self._session: Any = None

    def warm_up(self) -> None:
        if self.is_downloaded():
            self._load()

    def prepare(self) -> Events:
        if self._session is None and not self.is_downloaded():
            with (yield from wait_for_lock(self._folder)):
                if not self.is_downloaded():
                    yield from _fetch(self._folder)
        self._load()

    def admit(self, texts: Sequence[str]) -> Events:
        yield from ()

    def can_read(self, text: str) -> bool:
        return True

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> NDArray[np.float32]:
        # One text a run, and one run a core, so that nothing is padded and no text shifts another's vector.
        if len(texts) == 1:
            return self._embed_one(texts[0])[np.newaxis]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.stack(list(pool.map(self._embed_one, texts)))

    def match_tokens(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        # The word embeddings of translations are close already, so this needs no run of the encoder.
        asked = self._token_ids(query)[1:-1][:_WINDOW_TOKENS]
        tokens = [self._token_ids(text) for text in texts]
        distinct, rows = np.unique(np.concatenate(tokens), return_inverse=True)
        # Not `@`, whose BLAS threads would go on spinning on the cores that the chat model needs.
        similarities = np.einsum("td,qd->tq", self._unit_words(distinct.tolist()), self._unit_words(asked))
        ends = np.cumsum([len(ids) for ids in tokens])
        return np.array([similarities[own].max(axis=0) for own in np.split(rows, ends[:-1])], np.float32)

    def is_downloaded(self) -> bool:
        return all((self._folder / name).is_file() for name in _FILES)

    def _embed_one(self, text: str) -> NDArray[np.float32]:
        """The mean over windows of equal length, since a passage is about twice as long as the model can read."""
        first, *ids, last = self._token_ids(text)
        windows = np.array_split(np.array(ids, np.int64), math.ceil(len(ids) / _WINDOW_TOKENS) or 1)
        total = sum(self._embed_window([first, *window, last]) for window in windows)
        return np.asarray(total / np.linalg.norm(total), np.float32)

    def _embed_window(self, ids: list[int]) -> NDArray[np.float32]:
        words = self._words[ids].astype(np.float32)
        mean = self._session.run(None, {"words": words[np.newaxis]})[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)

    def _token_ids(self, text: str) -> list[int]:
        """The text's tokens, between the two that mark its start and its end."""
        return self._tokenizer.encode(text[:_MAX_CHARACTERS], padding=None, truncation=None).ids

    def _unit_words(self, ids: list[int]) -> NDArray[np.float32]:
        words = self._words[ids].astype(np.float32)
        return np.asarray(words / np.linalg.norm(words, axis=1, keepdims=True).clip(1e-12), np.float32)

    def _load(self) -> None:
        with self._lock, reporting_damage(self._folder):
            if self._session is None:
                self._tokenizer = load_tokenizer(self._folder / "tokenizer.json")
                self._words = np.load(self._folder / "words.npy", mmap_mode="r")  # only rows in use take memory
                self._session = load_model(self._folder / "encoder.onnx")


def _fetch(folder: Path) -> Events:
    """Download the model, and convert it into the folder's files."""
    from memorybot.models.bert import build_encoder

    yield Notice(f"Fetching the embedding model {_REPOSITORY} (480 MB), once. Ctrl-C stops it.")
    config = yield from download(_REPOSITORY, "config.json")
    tokenizer = yield from download(_REPOSITORY, "tokenizer.json")
    published = yield from download(_REPOSITORY, "model.safetensors")
    yield Progress("Preparing the embedding model")
    with reporting_damage(published.parents[2]):  # the repository's folder in the hub's cache
        weights = map_tensors(published)
        encoder = build_encoder(weights, json.loads(config.read_bytes()))
    with _written(folder / "tokenizer.json") as file:
        file.write(tokenizer.read_bytes())
    with _written(folder / "words.npy") as file:
        np.save(file, weights["embeddings.word_embeddings.weight"].astype(np.float16))
    with _written(folder / "encoder.onnx") as file:
        file.write(encoder)


@contextmanager
def _written(target: Path) -> Iterator[BinaryIO]:
    """A file to write, which gets its name only when it is complete."""
    partial = target.with_suffix(".part")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise ProviderError(f"Cannot write the embedding model to {target.parent}.", "Free some disk space.") from error
