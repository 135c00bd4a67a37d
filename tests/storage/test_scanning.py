"""A process that searches once scans the vector index's snapshot, and finds what the graph would."""

import random
import shutil

import hnswlib
import pytest

from memorybot import Memorybot
from memorybot.storage.indexes import hnsw_scan
from tests.storage.test_indexes import DAMAGE
from tests.support.chat import import_history, write


@pytest.fixture(autouse=True)
def by_vectors_alone(monkeypatch):
    monkeypatch.setenv("USE_SCALAR", "false")


@pytest.fixture
def loads(monkeypatch):
    """The graphs that were loaded or built."""
    made, make = [], hnswlib.Index
    monkeypatch.setattr(hnswlib, "Index", lambda **options: made.append(options) or make(**options))
    return made


@pytest.fixture
def vectors(bot, home, tmp_path):
    """The folder of a snapshot with more passages than are read at once."""
    bot.add(write(tmp_path / "big.md", parts(range(300))))
    return home / "db" / "default" / "index" / "vectors"


def words(number):
    return " ".join(f"w{one}" for one in random.Random(number).sample(range(100_000), 20))


def parts(numbers):
    return "\n".join(f"# Part\n\n{words(number)}\n" for number in numbers)


def found(query, k=1, **options):
    with Memorybot(one_shot=True) as bot:
        return [passage.text for passage in bot.search(query, k, **options)]


def test_it_finds_the_same_without_a_graph(vectors, bot, loads):
    for query in (words(0), words(299), f"{words(7)} {words(150)}"):
        assert found(query, 3) == [passage.text for passage in bot.search(query, 3)] != []
    assert not loads


def test_it_sees_what_has_come_and_gone_since_the_snapshot(vectors, bot, tmp_path, loads):
    saved = (vectors / "manifest").read_bytes()
    bot.add(write(tmp_path / "big.md", parts(range(1, 301))))
    assert words(300) in found(words(300))[0]
    assert words(0) not in str(found(words(0), 5))
    assert not loads and (vectors / "manifest").read_bytes() == saved


def test_it_keeps_to_a_source(vectors, bot, tmp_path, monkeypatch):
    monkeypatch.setattr("memorybot.retrieval.corpus._COMPARED_ONE_BY_ONE", 0)
    bot.add(write(tmp_path / "small.md", f"{words(5)} and more"))
    assert found(words(5), 3, source="small.md") == [f"{words(5)} and more"]


def test_it_keeps_to_the_user_and_the_walls(bot, open_chat, loads):
    import_history(bot, [("2024-03-01", [f"gate note n{n}"]) for n in range(70)], store="diary")
    open_chat(user="ann")("The gate code of Ann is 1111")
    open_chat()("The gate code at home is 2222", "/ccs diary", "/private", "/ccs default")
    loads.clear()
    recalled = str(found("gate code note", memory=True))
    assert "2222" in recalled and "1111" not in recalled and "note" not in recalled
    assert not loads


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_snapshot_is_rebuilt(vectors, damage, loads):
    DAMAGE[damage](vectors / "graph.hnsw")
    for _ in range(2):
        assert words(42) in found(words(42))[0]
    assert len(loads) == 1


def test_a_snapshot_that_is_far_behind_is_saved_again(vectors, bot, tmp_path, loads):
    shutil.copytree(vectors, tmp_path / "old")
    bot.add(write(tmp_path / "more.md", parts(range(300, 400))))
    shutil.copytree(tmp_path / "old", vectors, dirs_exist_ok=True)
    for _ in range(2):
        assert words(350) in found(words(350))[0]
    assert len(loads) == 1


def test_a_snapshot_that_is_replaced_during_a_search_is_read_anew(vectors, bot, tmp_path, monkeypatch):
    nearest, changes = hnsw_scan.ScannedIndex.nearest, [write(tmp_path / "more.md", parts(range(300, 400)))]

    def after_a_change(*arguments):
        while changes:
            bot.add(changes.pop())
        return nearest(*arguments)

    monkeypatch.setattr(hnsw_scan.ScannedIndex, "nearest", after_a_change)
    assert words(350) in found(words(350))[0]
