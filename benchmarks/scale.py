"""What grows with the size of a home: by default 10,000 against 100,000 passages, and as many remembered messages."""

import argparse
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
    queries = np.array([provider.vector(f"query {number}") for number in range(_QUERIES)], np.float32)
    best_ids, best = np.zeros((_QUERIES, 0), int), np.zeros((_QUERIES, 0), np.float32)
    with closing(sqlite3.connect(store / "record.sqlite")) as record:
        rows = record.execute("SELECT id, vector FROM passages")
        while batch := rows.fetchmany(20_000):
            ids, blobs = zip(*batch, strict=True)
            similarities = np.hstack([best, queries @ np.frombuffer(b"".join(blobs), "<f4").reshape(len(ids), -1).T])
            top = np.argsort(-similarities)[:, :10]
            best_ids = np.take_along_axis(np.hstack([best_ids, np.tile(ids, (_QUERIES, 1))]), top, 1)
            best = np.take_along_axis(similarities, top, 1)
    index = HnswIndex(store / "index")
    list(index.catch_up(SqlChangeLog(SqliteDatabase(store), "vector")))
    found = sum(
        len({*exact} & {*index.nearest(query, Scope(), 10)}) for query, exact in zip(queries, best_ids, strict=True)
    )
    return found / (10 * _QUERIES)


def launch_seconds() -> float:
    with closing(TimedChat([COMMAND])) as chat:
        return chat.launch_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000], help="passages in each home")
    parser.add_argument("--messages", type=int, help="the most messages in a home, if not as many as passages")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the homes here, and fill each only once")
    arguments = parser.parse_args()
    provider = SyntheticProvider()
    with scratch_home(folder=arguments.keep, **provider.settings, TERM="xterm") as outer:
        homes = {size: outer / str(size) for size in arguments.sizes}
        for size, folder in homes.items():
            with scratch_home(folder=folder, **provider.settings):
                if not (folder / "home").exists():
                    fill_home(folder, passages=size, messages=min(size, arguments.messages or size))
        # All are measured after all are filled, minutes closer to each other.
        results, peaks, prose = [], [], Prose(seed=2)
        for folder in homes.values():
            with scratch_home(folder=folder, **provider.settings):
                used = run([sys.executable, "-m", "benchmarks.scale", "use-home"])
                results.append({"launch": median(launch_seconds() for _ in range(15)), **json.loads(used.output)})
                asked = [run([COMMAND, "ask", "--no-save", prose.sentence()]) for _ in range(15)]
                results[-1]["ask"] = median(one.seconds for one in asked)
                peaks.append(f"{used.peak_megabytes:.0f} MB, of ask {median(one.peak_megabytes for one in asked):.0f}")
        # Last, since Linux counts the memory that this process has taken towards the peak of one that it starts.
        for (size, folder), peak in zip(homes.items(), peaks, strict=True):
            exact = share_of_exact_top_ten(folder / "home" / "db" / "default", provider)
            print(f"{size:,}: peak {peak} MB, HNSW finds {exact:.1%} of the exact top 10")
    for measure in results[0]:
        times = [result[measure] for result in results]
        print(f"{measure}: {', then '.join(f'{one * 1e3:.1f} ms' for one in times)}, ratio {times[-1] / times[0]:.2f}")


if __name__ == "__main__":
    use_home() if sys.argv[1:] == ["use-home"] else main()
