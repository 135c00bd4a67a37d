import base64
import random
import threading

import pytest
import tiktoken

from memorybot import Memorybot
from memorybot.models.tokens import TokenCounter, estimate
from tests.conftest import ROOT

NOISE = random.Random(1).randbytes(3_000)
SAMPLES = {
    "prose": (ROOT / "docs" / "example.md").read_text(),
    "code": (ROOT / "memorybot" / "dialog.py").read_text(),
    "hex": NOISE.hex(),
    "base64": base64.b64encode(NOISE).decode(),
    "numbers": " ".join(map(str, NOISE)),
    "letters": " ".join("".join(chr(97 + byte % 26) for byte in NOISE[n : n + 6]) for n in range(0, 3_000, 6)),
    "polish": "Wczoraj wieczorem przeczytałem książkę o szczęściu i chrząszczach. " * 20,
    "finnish": "Lentokoneen moottori tarkistetaan jokaisen lennon edellä huolellisesti. " * 20,
    "chinese": "今天下午我们在图书馆讨论了新的研究计划。" * 20,
    "emoji": "🦩🪐🧭" * 50,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_estimate_is_on_the_safe_side(vocabulary, name):
    assert vocabulary.count(SAMPLES[name]) <= estimate(SAMPLES[name])


def test_special_tokens_are_plain_text(vocabulary):
    assert vocabulary.count("hello world") == 2
    assert vocabulary.count("<|endoftext|>") > 1


def test_a_hanging_vocabulary_download_does_not_stop_a_chat(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(tiktoken, "get_encoding", lambda _: released.wait() and None)
    with Memorybot() as bot:
        assert bot.ask("Hello").text == "Noted."
    assert TokenCounter().count("hello world") > 2
    released.set()
