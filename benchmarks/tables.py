"""`query_table` on 100,000 rows, against loading the same file with Python's csv module and sqlite3.

Each round is a new process that times both in turn, twice: its first query is cold, and its second warm.
"""

import csv
import json
import random
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.harness import memorybot, run, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider
from memorybot import Memorybot
from memorybot.events import finish
from memorybot.services.lookups.context import LookupContext
from memorybot.services.lookups.query_table import query_table

_ROWS = 100_000
_ROUNDS = 7
_QUERIES = {
    "a total": "SELECT SUM(Amount) FROM t",
    "groups": "SELECT Region, COUNT(*), SUM(Amount), AVG(Amount) FROM t GROUP BY Region ORDER BY 3 DESC",
}


def write_table(path: Path) -> None:
    prose, chance = Prose(), random.Random(1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["Code", "Day", "Region", "Item", "Quantity", "Amount"])
        for row in range(_ROWS):
            day, amount = f"{row % 28 + 1}.{row % 12 + 1}.2024", f"${chance.randrange(500_000) / 100:,.2f}"
            writer.writerow([f"{row:06}", day, f"Region {row % 9}", prose.sentence(3), chance.randrange(50), amount])


def load(path: Path) -> None:
    with path.open(newline="") as file, closing(sqlite3.connect(":memory:")) as database:
        rows = csv.reader(file)
        names = next(rows)
        database.execute(f"CREATE TABLE t ({', '.join(names)})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(names))})", rows)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def one_round(path: Path, sql: str) -> None:
    with Memorybot() as bot:
        state = bot.session(interactive=False).state

        def query() -> None:
            context = LookupContext(state.workspace, "owner", state.library())
            finish(query_table(context, path.name, sql))

        print(json.dumps([seconds(work) for work in (lambda: load(path), query) * 2]))


def main() -> None:
    provider = SyntheticProvider()
    with scratch_home(**provider.settings) as folder:
        write_table(path := folder / "sales.csv")
        added = memorybot("add", path)
        print(f"add: {added.seconds:.1f} s, peak {added.peak_megabytes:.0f} MB", flush=True)
        for label, sql in _QUERIES.items():
            command = [sys.executable, "-m", "benchmarks.tables", path, sql]
            times = list(map(median, zip(*(json.loads(run(command).output) for _ in range(_ROUNDS)), strict=True)))
            for state, (loading, query) in {"cold": times[:2], "warm": times[2:]}.items():
                figures = f"{query * 1e3:.0f} ms, loading the file {loading * 1e3:.0f} ms, ratio {query / loading:.2f}"
                print(f"{label}, {state}: {figures}", flush=True)


if __name__ == "__main__":
    one_round(Path(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else main()
