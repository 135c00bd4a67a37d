"""What grows with the size of a home: 10,000 against 100,000 passages, each with as many remembered messages."""

import json
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.harness import COMMAND, run, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider, fill_home
from benchmarks.terminal import TimedChat
from memorybot import Memorybot, events
from memorybot.storage.indexes.hnsw import HnswIndex
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.change_log import SqlChangeLog
from memorybot.storage.sql.sqlite import SqliteDatabase

_QUERIES = 300
_TURNS = 100


def use_home() -> None:
    """Runs in a process of its own, whose peak memory is then the product's."""
    prose, retrievals, recordings = Prose(seed=1), [], []
    with Memorybot() as bot:
        for _ in range(_QUERIES + 1):
            query, start = prose.sentence(), time.perf_counter()
            bot.search(query)
            bot.search(query, memory=True)
            retrievals.append(time.perf_counter() - start)
        session = bot.session()
        for _ in range(_TURNS):
            times = {type(event): time.perf_counter() for event in session.handle(prose.sentence())}
            recordings.append(times[events.Answered] - times[events.Text])
    print(json.dumps({"retrieval p95": np.percentile(retrievals[1:], 95), "recording a turn": median(recordings)}))


def share_of_exact_top_ten(store: Path, provider: SyntheticProvider) -> float:
    with closing(sqlite3.connect(store / "record.sqlite")) as record:
        ids, blobs = zip(*record.execute("SELECT id, vector FROM passages"), strict=True)
    vectors = np.frombuffer(b"".join(blobs), "<f4").reshape(len(ids), -1)
    index = HnswIndex(store / "index")
    list(index.catch_up(SqlChangeLog(SqliteDatabase(store), "vector")))
    found = 0
    for number in range(_QUERIES):
        query = provider.vector(f"query {number}").astype(np.float32)
        exact = {ids[row] for row in np.argsort(-(vectors @ query))[:10]}
        found += len(exact & set(index.nearest(query, Scope(), 10)))
    return found / (10 * _QUERIES)


def launch_seconds() -> float:
    with closing(TimedChat([COMMAND])) as chat:
        return chat.launch_seconds


def main() -> None:
    provider = SyntheticProvider()
    with scratch_home(**provider.settings, TERM="xterm") as outer:
        homes = {}
        for size in (10_000, 100_000):
            with scratch_home(folder=outer / str(size), **provider.settings) as scratch:
                fill_home(scratch, passages=size, messages=size)
                homes[size] = scratch
        # Both are measured after both are filled, minutes closer to each other.
        results = []
        for size, folder in homes.items():
            with scratch_home(folder=folder, **provider.settings):
                used = run([sys.executable, "-m", "benchmarks.scale", "use-home"])
                results.append({"launch": median(launch_seconds() for _ in range(15)), **json.loads(used.output)})
            exact = share_of_exact_top_ten(folder / "home" / "db" / "default", provider)
            print(f"{size:,}: peak {used.peak_megabytes:.0f} MB, HNSW finds {exact:.1%} of the exact top 10")
    for measure in results[0]:
        small, large = (result[measure] for result in results)
        print(f"{measure}: {small * 1e3:.1f} ms, then {large * 1e3:.1f} ms, ratio {large / small:.2f}")


if __name__ == "__main__":
    use_home() if sys.argv[1:] == ["use-home"] else main()
