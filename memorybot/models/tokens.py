"""Counts tokens: with tiktoken once its vocabulary is loaded, and by a safe estimate until then."""

import json
import math
import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import platformdirs

from memorybot.types import ChatMessage, ToolSpec

if TYPE_CHECKING:
    import tiktoken

_ENCODING = "o200k_base"  # tiktoken knows none of the current default models by name
MESSAGE_OVERHEAD = 4
HIDDEN_TOKENS = "hidden_tokens"  # the key in a message's provider_data for the size of its encrypted reasoning
_OPAQUE_KEY = "signature|encrypted|redacted|^data$"
# tiktoken's time grows with the square of an unbroken run's length.
_SLICE = 20_000
_CACHED_LINE = 4_000  # characters
# The only things that the estimate discounts: what looks like a word of a Latin script, and the space before it.
_WORD = re.compile(r" ?(?<![A-Za-z0-9])[A-Za-z][a-z]{0,13}(?![A-Za-z0-9])")
_VOWEL = re.compile("[aeiouyAEIOUY]")


class TokenCounter:
    """Counts the tokens of texts and requests, and loads tiktoken's vocabulary in the background."""

    def __init__(self) -> None:
        self._encoding: tiktoken.Encoding | None = None
        self._loader: threading.Thread | None = None
        self._has_waited = False
        self._count_cached = lru_cache(256)(self._count_exactly)  # a window is counted again at every turn

    @property
    def is_exact(self) -> bool:
        return self._encoding is not None

    def load(self, wait: float = 0) -> bool:
        """Start to load the vocabulary, and return whether it came during this call. Only one call waits.

        tiktoken downloads it with no timeout, so that gets a thread of its own.
        """
        if self._loader is None:
            self._loader = threading.Thread(target=self._load, daemon=True)
            self._loader.start()
        if not wait or self._has_waited or self.is_exact:
            return False
        self._has_waited = True
        self._loader.join(wait)
        return self.is_exact

    def load_if_tight(self, text: str, room: int) -> None:
        """Load the vocabulary if the text's estimate exceeds `room`. Otherwise it is not worth half a second."""
        if self._encoding is None and estimate(text) > room:
            self.load(wait=1)

    def count(self, text: str) -> int:
        if self._encoding is None:
            return estimate(text)
        return (
            self._count_cached(self._encoding, text)
            if len(text) < _SLICE
            else self._count_exactly(self._encoding, text)
        )

    def count_message(self, text: str) -> int:
        return self.count(text) + MESSAGE_OVERHEAD

    def count_request(self, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec] = ()) -> int:
        return sum(map(self.count_message, request_texts(messages, tools)))

    @staticmethod
    def _count_exactly(encoding: "tiktoken.Encoding", text: str) -> int:
        slices = (text[start : start + _SLICE] for start in range(0, len(text), _SLICE))
        return sum(len(encoding.encode_ordinary(part)) for part in slices)

    def _load(self) -> None:
        import tiktoken

        from memorybot import network

        # Its default is the temporary folder, which a restart empties.
        if "DATA_GYM_CACHE_DIR" not in os.environ:
            cache = platformdirs.user_cache_path("memorybot", appauthor=False) / "tiktoken"
            os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(cache))
        network.respell_socks()
        with suppress(OSError, ValueError):  # offline: the estimate serves, and the next start tries again
            try:
                self._encoding = tiktoken.get_encoding(_ENCODING)
            except OSError as error:
                # It can be given certificates only in a way that affects the whole process, so that comes second.
                if network.certificate_failure(error) and (file := network.certificate_file()):
                    os.environ.setdefault("REQUESTS_CA_BUNDLE", file)
                    self._encoding = tiktoken.get_encoding(_ENCODING)


def request_texts(messages: Sequence[ChatMessage], tools: Sequence[ToolSpec] = ()) -> list[str]:
    """All in a request that takes tokens. Tools and calls count as their JSON, which is more than providers count."""
    texts = [message.content + message.tool_call_id for message in messages]
    texts += [json.dumps({"type": "function", "function": vars(call)}) for one in messages for call in one.tool_calls]
    texts += [_echoed_text(message.provider_data) for message in messages if message.provider_data]
    return texts + [json.dumps({"type": "function", "function": vars(tool)}) for tool in tools]


def _echoed_text(value: object, key: str = "") -> str:
    """The text in a message's provider_data. Encrypted reasoning counts as its reported size, not as its base64."""
    if key == HIDDEN_TOKENS and isinstance(value, int):
        return " a" * value  # a token each
    if re.search(_OPAQUE_KEY, key, re.IGNORECASE):
        return ""
    if isinstance(value, dict):
        return " ".join(filter(None, (_echoed_text(one, str(name)) for name, one in value.items())))
    if isinstance(value, list):
        return " ".join(filter(None, map(_echoed_text, value)))
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def estimate(text: str) -> int:
    """Estimate tokens on the high side: one for each byte, and fewer only for words in Latin script."""
    lines = text.split("\n")
    discounts = (_cached_line_discount(line) if len(line) < _CACHED_LINE else _line_discount(line) for line in lines)
    return len(text.encode(errors="replace")) - sum(discounts)


def _line_discount(line: str) -> int:
    return sum(map(_discount, _WORD.findall(line)))


_cached_line_discount = lru_cache(1_000)(_line_discount)  # a turn counts the same lines alone and in each draft


@lru_cache(20_000)
def _discount(word: str) -> int:
    """How many tokens fewer than bytes a word takes at least."""
    letters = len(word.lstrip())
    pronounceable = len(_VOWEL.findall(word)) * 4 >= letters
    return len(word) - math.ceil(letters / 3 if pronounceable else letters * 0.75)
