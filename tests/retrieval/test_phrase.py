"""The keyword index narrows an exact search, and must lose no passage by that."""

import random

import pytest

from memorybot.errors import IndexDownError
from memorybot.retrieval.phrase import Phrase
from memorybot.storage.id_set import IdSet, ranges_and_rest, runs_of
from memorybot.storage.indexes.terms import terms
from tests.support.chat import write

WORDS = "Newey West the of we'll O’Brien's ll s café Straße İzmir ﬁrst K 4417 x² 備用 钥匙 열쇠는 ключ 5 Acme".split()
BETWEEN = [" ", " ", "-", "_", ".", "/", "\n", "** ", "™", "№", "'", "", ", ", "…"]


@pytest.mark.slow
def test_a_text_with_a_phrase_has_all_its_terms():
    chance, matches = random.Random(0), 0
    for _ in range(3_000):
        parts = [part for _ in range(6) for part in (chance.choice(WORDS), chance.choice(BETWEEN))]
        text, start = "".join(parts), 2 * chance.randrange(6)
        phrase = Phrase("".join(parts[start : start + chance.randint(1, 5)]).upper())
        if phrase.is_in(text):
            matches += 1
            assert phrase.terms <= set(terms(text)), (phrase.words, text)
    assert matches > 2_000


def test_without_its_index_an_exact_search_reads_every_passage(bot, tmp_path, monkeypatch):
    def down(*_):
        raise IndexDownError("The index is down.", "Start it.")

    bot.add(write(tmp_path / "a.txt", "A grey heron."), write(tmp_path / "b.txt", "A heron, grey."))
    monkeypatch.setattr("memorybot.storage.indexes.tantivy.TantivyIndex.holding", down)
    assert [passage.name for passage in bot.search("grey heron", exact=True)] == ["a.txt"]


@pytest.mark.parametrize(
    "ids", [[], [7], [1, 2, 3, 9, 11, 12], [*range(5, 900), 903, *range(1_000, 1_300)], range(1, 999, 2)]
)
def test_ids_survive_as_runs(ids):
    compact = IdSet(runs_of(set(ids)))
    assert (list(compact), len(compact)) == (list(ids), len(ids))
    assert [id for id in range(1_400) if id in compact] == list(ids)
    ranges, rest = ranges_and_rest(compact)
    assert sorted([*rest, *(id for run in ranges for id in run)]) == list(ids)
