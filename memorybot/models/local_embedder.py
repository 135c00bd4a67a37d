"""The built-in embedder: all-MiniLM-L6-v2 on ONNX Runtime."""

import os
import shutil
import threading
import unicodedata
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from memorybot.events import Events, Notice
from memorybot.models.downloads import download, model_folder
from memorybot.models.onnx_files import load_model, load_tokenizer, reporting_damage

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_FILES = {"tokenizer.json": "tokenizer.json", "model.onnx": "onnx/model_quantized.onnx"}
_MAX_TOKENS = 256  # the model was trained on no more
_LEAST_WORDS = 4
_LEAST_WHOLE_SHARE = 0.6  # the vocabulary holds far more of an English text's words, and fewer of any other's


class LocalEmbedder:
    """An Embedder that runs on the CPU, and downloads its model on first use."""

    name = "local"
    batch_size = 64
    is_paid = False

    def __init__(self) -> None:
        self._folder = model_folder(_REPOSITORY)
        self._lock = threading.Lock()
        self._session: Any = None

    def warm_up(self) -> None:
        if self.is_downloaded():
            self._load()

    def prepare(self) -> Events:
        if self._session is None and not self.is_downloaded():
            yield Notice(f"Fetching the embedding model {_REPOSITORY} (24 MB), once.")
            self._folder.mkdir(parents=True, exist_ok=True)
            for name, remote_name in _FILES.items():
                # With a copy of our own, later starts need not import the hub's client.
                downloaded = yield from download(_REPOSITORY, remote_name)
                shutil.copyfile(downloaded, self._folder / f"{uuid.uuid4()}.part").replace(self._folder / name)
        self._load()

    def admit(self, texts: Sequence[str]) -> Events:
        yield from ()

    def can_read(self, text: str) -> bool:
        """Whether the text is mostly in Latin script. The model sees others as unknown tokens or single letters."""
        letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKD", text[:1_000])))
        return 2 * len(letters.encode("ascii", "ignore")) >= len(letters.encode())

    def is_foreign(self, text: str) -> bool:
        """Whether the text seems not to be English: the model cannot read it, or splits many of its words.

        Only words in lower case count, since names and identifiers are split in English too.
        """
        if not self.can_read(text):
            return True
        stripped = (word.rstrip(",.?!") for word in text[:1_000].split())
        words = [word for word in stripped if word.isalpha() and word.islower()]
        whole = sum(self._tokenizer.token_to_id(word) is not None for word in words)
        return len(words) >= _LEAST_WORDS and whole < _LEAST_WHOLE_SHARE * len(words)

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> NDArray[np.float32]:
        # One text a run, and one run a core. A batch would spend time on padding, and the quantised model
        # would let a text's neighbours in the batch shift its vector.
        if len(texts) == 1:
            return self._embed_one(texts[0])[np.newaxis]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.stack(list(pool.map(self._embed_one, texts)))

    def _embed_one(self, text: str) -> NDArray[np.float32]:
        encoded = self._tokenizer.encode(text[: _MAX_TOKENS * 16], padding=None, truncation=self._truncation)
        ids = np.array([encoded.ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)

    def is_downloaded(self) -> bool:
        return all((self._folder / name).is_file() for name in _FILES)

    @cached_property
    def _tokenizer(self) -> "CompiledTokenizer":
        """Loaded apart from the model, which `is_foreign` does without."""
        with reporting_damage(self._folder):
            return load_tokenizer(self._folder / "tokenizer.json")

    def _load(self) -> None:
        with self._lock:
            if self._session is None:
                from tokenizers import Truncation

                _ = self._tokenizer
                self._truncation = Truncation(_MAX_TOKENS)
                with reporting_damage(self._folder):
                    self._session = load_model(self._folder / "model.onnx")
