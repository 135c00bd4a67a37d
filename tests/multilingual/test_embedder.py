"""The multilingual embedder with its real model."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from memorybot.errors import ProviderError
from memorybot.events import Notice, finish
from memorybot.models.multilingual_embedder import MultilingualEmbedder
from memorybot.models.safetensors import map_tensors
from tests.support.chat import write

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DOCUMENTS = {
    "orchids": "Water the orchids every ninth day, and keep them out of the sun.",
    "rent": "The rent is due on the first day of each month.",
    "boiler": "The boiler's reset code is ZX-9041.",
    "spare": "The spare boiler's reset code is ZX-9014.",
    "games": "Die cast toys and dice: roll the die, and the die decides who begins.",
    "hund": "Der Hund bekommt morgens und abends sein Futter.",
}
QUESTIONS = {
    "Wie oft muss ich die Blumen gießen?": "orchids",  # its only keyword match is "die"
    "¿Cuándo hay que pagar el alquiler?": "rent",
    "Как часто поливать цветы?": "orchids",
    "什么时候交房租？": "rent",
    "किराया कब देना है?": "rent",
    "Köpek ne zaman beslenir?": "hund",
    "Wann bekommt der Hund Futter?": "hund",
    "ZX-9014": "spare",
    "Wofür ist der Code ZX-9041?": "boiler",
}


@pytest.fixture(scope="module")
def embedder():
    embedder = MultilingualEmbedder()
    finish(embedder.prepare())
    return embedder


def plain_bert(ids, weights):
    """The published model's vector, in floating point and straight from the definition of BERT."""

    def dense(states, name):
        return states @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalised(states, name):
        states = (states - states.mean(-1, keepdims=True)) / states.std(-1, keepdims=True)
        return states * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    words, places, kinds = (
        weights[f"embeddings.{one}_embeddings.weight"] for one in ("word", "position", "token_type")
    )
    states = normalised(words[ids] + places[: len(ids)] + kinds[0], "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(12)):
        query, key, value = (
            dense(states, f"{layer}.attention.self.{part}").reshape(-1, 12, 32).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attention = np.exp(query @ key.swapaxes(1, 2) / math.sqrt(32))
        attended = (attention / attention.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(-1, 384)
        states = normalised(states + dense(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        wide = dense(states, f"{layer}.intermediate.dense")
        wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        states = normalised(states + dense(wide, f"{layer}.output.dense"), f"{layer}.output")
    return states.mean(axis=0) / np.linalg.norm(states.mean(axis=0))


def test_vectors_are_those_of_the_published_model(embedder):
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    weights = map_tensors(Path(hf_hub_download(REPOSITORY, "model.safetensors")))
    texts = [*QUESTIONS][:6]
    for text, vector in zip(texts, embedder.embed(texts), strict=True):
        assert vector @ plain_bert(tokenizer.encode(text).ids, weights) > 0.99


def test_the_end_of_a_long_passage_counts(embedder):
    start = "The committee met again, and approved the minutes of its last meeting. " * 10
    query, plain, ending = embedder.embed(["Orchideen gießen", start, start + DOCUMENTS["orchids"] * 4])
    assert query @ ending > query @ plain + 0.2


def test_texts_without_words_are_embedded_and_matched(embedder):
    texts = ["", " ", "\u200b", "🙂", "x" * 100_000]
    assert np.allclose(np.linalg.norm(embedder.embed(texts), axis=1), 1)
    assert all(np.isfinite(embedder.match_tokens(query, texts)).all() for query in texts)


def test_after_a_reindex_questions_cross_languages(embedder, local_embedder, open_chat, home, run):
    for name, text in DOCUMENTS.items():
        write(home / "docs" / f"{name}.txt", text)
    chat = open_chat()
    shown = chat("My daughter is allergic to peanuts.", "/new", "/reindex Multilingual")
    assert shown.count("now uses the embedder multilingual") == 2
    assert "allergic to peanuts" in chat("/recall На что у моей дочери аллергия?")
    lines = run("search", "--json", "-", stdin="\n".join([*QUESTIONS, "Кто выиграл выборы?"])).stdout.splitlines()
    *found, unrelated = map(json.loads, lines)
    assert [hits[0]["text"] for hits in found] == [DOCUMENTS[name] for name in QUESTIONS.values()]
    assert unrelated == []


def test_two_at_once_convert_it_once_and_damage_is_reported(embedder, monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    with ThreadPoolExecutor() as pool:
        events = [*pool.map(lambda one: list(one.prepare()), [MultilingualEmbedder(), MultilingualEmbedder()])]
    assert sum(isinstance(event, Notice) for some in events for event in some) == 1
    next(tmp_path.rglob("encoder.onnx")).write_bytes(b"damaged")
    with pytest.raises(ProviderError, match="damaged"):
        finish(MultilingualEmbedder().prepare())
