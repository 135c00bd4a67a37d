"""An erasure takes its passages out of the indexes' files and keeps the rest, so that no search waits for a rebuild."""

import shutil

import numpy as np
import pytest

from memorybot.storage.indexes import hnsw, tantivy
from memorybot.storage.indexes.hnsw import HnswIndex
from memorybot.storage.indexes.tantivy import TantivyIndex
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.change_log import SqlChangeLog
from memorybot.storage.sql.conversations import begin_erasure
from memorybot.storage.sql.erasure import ErasureRecord
from memorybot.storage.sql.passages import PassageRecord, delete_passages, replace_passages
from memorybot.storage.sql.schema import passages
from memorybot.storage.sql.sqlite import SqliteDatabase
from memorybot.storage.sql.vectors import VectorRecord
from memorybot.types import Piece
from tests.support.chat import files_holding, import_history

VECTORS = np.random.default_rng(0).normal(size=(1_000, 16)).astype(np.float32)  # by id
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)
ANN = Scope("ann")


class Record:
    """A record of Ann's passages, with both indexes on disk."""

    def __init__(self, folder):
        self.database, self.folder, self.count = SqliteDatabase(folder), folder / "index", 0
        self.text, self.vector = SqlChangeLog(self.database, "text"), SqlChangeLog(self.database, "vector")

    def add(self, count, word="kept"):
        ids = range(self.count + 1, self.count + count + 1)
        pieces = [Piece(f"{word} w{id % 7} " + "tea " * (id % 5), "") for id in ids]
        with self.database.write() as connection:
            replace_passages(connection, ids[0], pieces, "ann", "default")
        VectorRecord(self.database).save("test", ids, VECTORS[ids])
        self.count += count
        return ids

    def delete(self, ids, is_erasure=True):
        with self.database.write() as connection:
            delete_passages(connection, passages.c.id.in_(ids))
            if is_erasure:
                begin_erasure(connection)

    def purge(self):
        TantivyIndex(self.folder).purge(self.text)
        HnswIndex(self.folder).purge(self.vector)

    def keywords(self):
        list((index := TantivyIndex(self.folder)).catch_up(self.text))
        return index

    def vectors(self, index=None):
        list((index := index or HnswIndex(self.folder)).catch_up(self.vector))
        return index

    def on_disk(self, ids):
        data = b"".join(path.read_bytes() for path in self.folder.glob("vectors/*"))
        return [id for id in ids if VECTORS[id].tobytes() in data]


@pytest.fixture
def record(tmp_path):
    record = Record(tmp_path / "record")
    record.add(150)
    record.secret = record.add(10, "zarquon")
    record.add(140)
    record.keywords(), record.vectors()
    assert files_holding(record.folder, "zarquon") and record.on_disk(record.secret) == list(record.secret)
    yield record
    record.database.close()


@pytest.mark.parametrize("erased", [range(151, 161), range(20, 290)], ids=["overwritten", "renewed"])
def test_the_erased_go_and_the_rest_is_found_without_a_rebuild(record, erased, monkeypatch):
    monkeypatch.setattr(tantivy, "_MOVED_PER_STEP", 40)
    record.delete(erased)
    record.purge()
    assert files_holding(record.folder, "zarquon") == record.on_disk(erased) == []
    keywords, vectors = record.keywords(), record.vectors()
    kept = sorted(set(range(1, 301)) - set(erased))
    assert not (keywords.was_rebuilt or vectors.was_rebuilt)
    assert sorted(keywords.holding([], ANN)) == kept
    assert all(vectors.nearest(VECTORS[id], ANN, 1) == [id] for id in kept)
    scores = keywords.best({"w3": 1, "tea": 1}, ANN, 300)
    keywords.erase()
    assert scores == pytest.approx(record.keywords().best({"w3": 1, "tea": 1}, ANN, 300))


def test_a_segment_without_deletions_is_left_alone(record):
    older = set(record.folder.glob("keywords/*.term"))
    recent = record.add(5, "xylophone")
    record.keywords()
    record.delete(recent[:2])
    record.purge()
    assert older < set(record.folder.glob("keywords/*.term"))


def test_what_was_deleted_before_the_erasure_goes_too(record):
    record.delete(record.secret, is_erasure=False)  # as /retry does
    record.add(70)
    record.keywords(), record.vectors()
    record.delete([])
    record.purge()
    assert files_holding(record.folder, "zarquon") == record.on_disk(record.secret) == []


@pytest.mark.parametrize("snapshot", ["purged", "deleted"])
def test_another_process_goes_on_and_never_writes_the_vectors_back(record, snapshot):
    other = record.vectors()
    record.delete(record.secret)
    record.purge()
    if snapshot == "deleted":
        shutil.rmtree(record.folder / "vectors")
    assert list(other.catch_up(record.vector)) == [310]
    assert other.nearest(VECTORS[155], ANN, 1) != [155]
    for _ in range(2):
        new = record.add(70)
        record.vectors(other)
        assert record.on_disk(record.secret) == []
    assert record.on_disk(new) == list(new)
    assert (other.was_rebuilt, other.count()) == (False, 430)


def test_a_catch_up_that_an_erasure_overtakes_saves_nothing(record):
    other = record.vectors()
    record.add(70)
    next(catching_up := other.catch_up(record.vector))
    record.delete(record.secret)
    record.purge()
    list(catching_up)
    assert record.on_disk(record.secret) == []


def test_a_purge_that_another_erasure_overtakes_writes_nothing_back(record, monkeypatch):
    drop = HnswIndex._drop_deleted

    def overtaken(index, log):
        drop(index, log)
        monkeypatch.setattr(HnswIndex, "_drop_deleted", drop)
        record.delete(record.secret)
        record.purge()

    record.delete([1])
    monkeypatch.setattr(HnswIndex, "_drop_deleted", overtaken)
    record.purge()
    assert record.on_disk([1, 2, *record.secret]) == [2]


def test_an_earlier_erasure_does_not_mark_a_later_one_as_finished(record):
    record.delete([1])
    earlier = record.text.erasure()
    record.delete([2])
    ErasureRecord(record.database).mark_scrubbed(earlier)
    assert record.database.meta("unscrubbed")


def test_without_room_for_a_new_snapshot_the_old_one_is_deleted(record, monkeypatch):
    monkeypatch.setattr(hnsw, "save_snapshot", lambda *_: False)
    record.delete(record.secret)
    record.purge()
    assert record.on_disk(record.secret) == []
    assert record.vectors().count() == 290


def test_damaged_indexes_are_deleted(record):
    for name in ("vectors/manifest", "keywords/checksums.json"):
        (record.folder / name).write_text("[]")
    record.delete(record.secret)
    record.purge()
    assert files_holding(record.folder, "zarquon") == record.on_disk(record.secret) == []


def test_forget_takes_the_vectors_out_of_every_file(bot, home):
    import_history(bot, [("2024-03-01", ["I know Zarquon.", "Fine."]), *[("2024-03-02", ["Tea.", "Yes."] * 20)] * 2])
    bot.search("tea", memory=True)
    database = SqliteDatabase(home / "memory")
    vector = PassageRecord(database).vectors([1])[1]
    database.close()

    def holders():
        return {path.name for path in home.rglob("*") if path.is_file() and vector in path.read_bytes()}

    assert "graph.hnsw" in holders()
    bot.forget("zarquon")
    assert holders() == set()
    assert (home / "memory/index/vectors/graph.hnsw").exists()
