"""Indexes are caches: whatever happens to them, the record brings them back with no embedding call."""

import random
import re
import shutil
import sqlite3
from contextlib import closing
from unittest.mock import Mock

import pytest

from memorybot import Memorybot
from memorybot.errors import StoreError
from memorybot.storage.indexes import locks
from memorybot.storage.indexes.tantivy import TantivyIndex
from tests.support.chat import write


@pytest.fixture
def store(home, tmp_path):
    write(tmp_path / "big.md", "\n".join(f"# Part {n}\n\nThe word of this part is w{n}x.\n" for n in range(100)))
    with Memorybot() as bot:
        bot.add("big.md")
    return home / "db" / "default"


def best(query):
    with Memorybot() as bot:
        return [(passage.text, round(passage.score, 3)) for passage in bot.search(query, 1)]


def flip_the_middle(path):
    data = bytearray(path.read_bytes())
    middle = slice(len(data) // 3, len(data) // 2)
    data[middle] = bytes(byte ^ 0xFF for byte in data[middle])
    path.write_bytes(data)


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "flipped": flip_the_middle,
}


@pytest.mark.parametrize(
    "pattern", ["*", "*.hnsw", "manifest", "meta.json", "checksums.json", "*.idx", "*.term", "*.fast"]
)
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.slow
def test_a_damaged_index_is_rebuilt(store, provider, damage, pattern):
    expected = best("w42x")
    files = [path for path in (store / "index").rglob(pattern) if path.is_file()]
    assert files
    for path in files:
        DAMAGE[damage](path)
    provider.embeddings.clear()
    assert best("w42x") == expected
    assert provider.embedded == ["w42x"]


def test_an_index_left_from_before_a_restore_is_not_trusted(store, tmp_path):
    shutil.copy(store / "record.sqlite", tmp_path / "backup")
    with Memorybot() as bot:
        bot.add(write(tmp_path / "a.txt", "An aardvark."))
    shutil.move(store / "index", tmp_path / "stale")
    shutil.copy(tmp_path / "backup", store / "record.sqlite")
    with Memorybot() as bot:
        bot.add(write(tmp_path / "b.txt", "A bandicoot."))  # the same id and change number as the aardvark
    expected = best("bandicoot")
    shutil.rmtree(store / "index")
    shutil.move(tmp_path / "stale", store / "index")
    assert best("bandicoot") == expected


def test_two_programs_on_one_home_see_each_others_writes(store, tmp_path):
    with Memorybot() as first, Memorybot() as second:
        assert first.search("w1x")
        second.add(write(tmp_path / "a.txt", "An aardvark."))
        assert first.search("aardvark")[0].text == "An aardvark."
        first.add(write(tmp_path / "a.txt", "A bandicoot."))
        assert "An aardvark." not in [passage.text for passage in second.search("aardvark")]


def test_a_newer_record_is_refused_untouched(store):
    with closing(sqlite3.connect(store / "record.sqlite")) as connection, connection:
        connection.execute("UPDATE meta SET value = '99' WHERE key = 'format'")
    before = (store / "record.sqlite").read_bytes()
    with pytest.raises(StoreError, match="newer memorybot"):
        best("w1x")
    assert (store / "record.sqlite").read_bytes() == before


@pytest.mark.parametrize("damage", [*list(DAMAGE.values())[1:], lambda path: path.write_bytes(b"")])
def test_a_damaged_record_is_reported_untouched_and_stops_no_other_store(store, damage, handbook):
    damage(store / "record.sqlite")
    before = (store / "record.sqlite").read_bytes()
    with pytest.raises(StoreError, match="damaged and was left as it is"):
        best("w1x")
    with Memorybot(store="other") as bot:
        assert bot.add(handbook).added
    assert (store / "record.sqlite").read_bytes() == before


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_the_indexes_of_a_running_program(store, bot, damage):
    expected = bot.search("w42x")
    for path in (store / "index").rglob("*"):
        if path.is_file():
            DAMAGE[damage](path)
    assert bot.search("w42x") == expected


@pytest.mark.parametrize("field", ["id", "terms", "copy"])
def test_a_keyword_index_with_other_fields_is_rebuilt(store, field):
    expected, meta = best("w42x"), store / "index" / "keywords" / "meta.json"
    write(meta, meta.read_text().replace(f'"name": "{field}"', '"name": "other"'))
    assert best("w42x") == expected


@pytest.mark.slow
def test_one_wrong_digit_in_what_describes_an_index(store):
    expected, chance = best("w42x"), random.Random(1)
    for name in ("keywords/meta.json", "keywords/checksums.json", "vectors/manifest"):
        for _ in range(15):
            text = (store / "index" / name).read_text()
            place = chance.choice([digit.start() for digit in re.finditer(r"\d", text)][:40])
            write(store / "index" / name, f"{text[:place]}{(int(text[place]) + 5) % 10}{text[place + 1 :]}")
            assert best("w42x") == expected


def test_a_wrong_size_of_a_segment_with_deletions(store, tmp_path):
    write(tmp_path / "big.md", (tmp_path / "big.md").read_text().partition("# Part 95")[0])
    with Memorybot() as bot:
        bot.add("big.md")
    meta = store / "index" / "keywords" / "meta.json"
    assert '"max_doc": 100' in meta.read_text()
    write(meta, meta.read_text().replace('"max_doc": 100', '"max_doc": 11'))
    assert "w42x" in best("w42x")[0][0]


def test_a_damaged_record_with_a_log_is_left_untouched_too(store, home, tmp_path, bot):
    bot.add(write(tmp_path / "a.txt", "An aardvark."))
    killed = shutil.copytree(home, tmp_path / "killed") / "db" / "default"
    flip_the_middle(killed / "record.sqlite")
    before = [(killed / name).read_bytes() for name in ("record.sqlite", "record.sqlite-wal")]
    with Memorybot(tmp_path / "killed") as other, pytest.raises(StoreError, match="left as it is"):
        other.search("w1x")
    assert [(killed / name).read_bytes() for name in ("record.sqlite", "record.sqlite-wal")] == before


def test_a_search_goes_on_when_a_suspended_program_holds_an_index(store, monkeypatch):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.01)
    heard = []
    with locks.index_lock(store / "index", "keywords"), Memorybot(on_event=heard.append) as bot:
        assert "w42x" in str(bot.search("w42x"))
    assert "Another memorybot is holding" in str(heard)


def test_a_commit_that_was_cut_short_does_not_block_the_next(store, tmp_path, monkeypatch):
    meta, open_index = store / "index" / "keywords" / "meta.json", TantivyIndex._open
    before = meta.read_bytes()

    def with_a_failing_commit(self):
        index = open_index(self)
        writer = index.writer(20_000_000, 1)

        def commit():  # its files are written, and the list of segments is not
            writer.commit()
            meta.write_bytes(before)
            raise KeyboardInterrupt

        return Mock(wraps=index, writer=lambda *_, **__: Mock(wraps=writer, commit=commit))

    with monkeypatch.context() as patch, Memorybot() as bot, pytest.raises(KeyboardInterrupt):
        bot.search("w1x")
        patch.setattr(TantivyIndex, "_open", with_a_failing_commit)
        bot.add(write(tmp_path / "a.txt", "An aardvark."))
    assert best("aardvark")[0][0] == "An aardvark."
