"""Large homes, filled through the real commands with made-up text and synthetic vectors."""

import json
import zlib
from collections import deque
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.harness import memorybot
from benchmarks.prose import Prose
from tests.support.provider import KEY, Provider

DIMENSIONS = 384
# Real embeddings lie near a surface of few dimensions. Without one, all points are equally far from each other.
_LATENT = 32
_PROJECTION = np.random.default_rng(0).normal(size=(_LATENT, DIMENSIONS)) / np.sqrt(_LATENT)
_NOISE = 0.3
_PASSAGES_PER_FILE = 100
_MESSAGES_PER_CONVERSATION = 20


class SyntheticProvider(Provider):
    """A loopback chat model and embedder that answer at once."""

    def __init__(self) -> None:
        super().__init__()
        self.embeddings = deque(maxlen=0)
        self.settings = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY, "EMBEDDING_MODEL": "synthetic"}

    def vector(self, text: str) -> np.ndarray:
        values = np.random.default_rng(zlib.crc32(text.encode())).normal(size=_LATENT + DIMENSIONS)
        return values[:_LATENT] @ _PROJECTION + _NOISE * values[_LATENT:]


def fill_home(scratch: Path, passages: int, messages: int) -> None:
    prose = Prose()
    (scratch / "input").mkdir()
    for number in range(passages // _PASSAGES_PER_FILE):
        text = "\n\n".join(prose.paragraph() for _ in range(_PASSAGES_PER_FILE))
        (scratch / "input" / f"{number}.txt").write_text(text)
    memorybot("add", scratch / "input")
    with (scratch / "history.jsonl").open("w") as history:
        for number in range(messages):
            line = {
                "conversation": str(number // _MESSAGES_PER_CONVERSATION),
                "role": "assistant" if number % 2 else "user",
                "content": prose.paragraph(5 if number % 2 else 1),
                "time": (datetime(2024, 1, 1) + timedelta(minutes=number)).isoformat(),
            }
            history.write(json.dumps(line) + "\n")
    memorybot("import", scratch / "history.jsonl")
