"""What an erasure costs in a large memory, and whether anybody's next turn pays for it."""

import argparse
import mmap
import multiprocessing
import random
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from statistics import median

from benchmarks.harness import memorybot, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider, fill_home
from memorybot import Memorybot, events
from memorybot.session import Session

_ROUNDS = 3
_USUAL_TURNS = 5
_CALLER_TURNS = 20
_PAUSE_SECONDS = 0.2  # between two turns, in which upkeep runs
_prose = Prose(seed=random.getrandbits(32))


@cache
def bot() -> Memorybot:
    return Memorybot()


@cache
def session(user: str | None) -> Session:
    return bot().session(user, interactive=False)


def say(line: str, user: str | None = None) -> float:
    """How long a line takes. Upkeep then gets its time, as it does while a person reads."""
    start = time.perf_counter()
    failures = [event for event in session(user).handle(line) if isinstance(event, events.Failure)]
    seconds = time.perf_counter() - start
    if failures:
        raise RuntimeError(failures)
    session(user).state.upkeep.wait()
    time.sleep(_PAUSE_SECONDS)
    return seconds


def turn(user: str | None = None) -> float:
    return say(_prose.sentence(), user)


def files_holding(home: Path, data: bytes) -> list[Path]:
    found = []
    for path in home.rglob("*"):
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                found += [path] if content.find(data) >= 0 else []
    return found


def some_question(home: Path, user: str, share: float) -> tuple[str, bytes]:
    """The text and the vector of a user's first question from that far through the record."""
    query = """SELECT p.text, vector FROM passages p JOIN messages m ON m.id = parent_id
        WHERE p.id >= ? * (SELECT max(id) FROM passages) AND p.user = ? AND role = 'user' AND vector NOT NULL LIMIT 1"""
    with closing(sqlite3.connect(home / "memory" / "record.sqlite")) as record:
        text, vector = record.execute(query, (share, user)).fetchone()
    return text, vector


def longest_turn_during(erase: Callable[[], float], other_turn: Callable[[], float]) -> tuple[float, float]:
    with ThreadPoolExecutor(1) as pool:
        erasing, turns = pool.submit(erase), [other_turn()]
        while not erasing.done():
            turns.append(other_turn())
    return erasing.result(), max(turns)


def measure(home: Path) -> None:
    terminal = partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"))
    with terminal() as idle, terminal() as busy, terminal() as reader:
        turns: dict[str, Callable[[], float]] = {
            "the erasing process": turn,
            "another terminal": lambda: idle.submit(turn).result(),
            "another user": partial(turn, "bystander"),
            "a new process": lambda: memorybot("ask", _prose.sentence()).seconds,
        }
        for warm_up in (*turns.values(), lambda: busy.submit(turn).result()):
            warm_up()
        usual, after, costs = defaultdict(list), defaultdict(list), defaultdict(list)
        for _ in range(_ROUNDS):
            for command in ("/forget", "/reset"):
                for _ in range(_CALLER_TURNS if command == "/reset" else 0):
                    turn("caller")
                for place, one in turns.items():
                    usual[place] += [one() for _ in range(_USUAL_TURNS)]
                # Files are read in a process of their own: closing one would drop this process's SQLite locks.
                if command == "/forget":
                    text, vector = reader.submit(some_question, home, "owner", random.random() / 2).result()
                    erase = partial(say, f"/forget {text}")
                else:
                    text, vector = reader.submit(some_question, home, "user:caller", 0).result()
                    erase = partial(say, "/reset", "caller")
                costs[command].append(longest_turn_during(erase, lambda: busy.submit(turn).result()))
                for place, one in turns.items():
                    after[command, place].append(one())
                if left := [
                    path
                    for data in (text.encode(), vector)
                    for path in reader.submit(files_holding, home, data).result()
                ]:
                    raise RuntimeError(f"{command} left traces in {left}")
    for command, pairs in costs.items():
        seconds, waits = zip(*pairs, strict=True)
        print(f"{command}: {median(seconds):.1f} s, the longest turn meanwhile {median(waits):.1f} s")
    for (command, place), times in after.items():
        before, then = median(usual[place]), median(times)
        print(f"after {command}, {place}: {then * 1e3:.0f} ms against {before * 1e3:.0f} ms, ratio {then / before:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=200_000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the home here, and fill it only once")
    arguments = parser.parse_args()
    provider = SyntheticProvider()
    with scratch_home(folder=arguments.keep, **provider.settings) as scratch:
        if not (scratch / "home").exists():
            fill_home(scratch, passages=100, messages=arguments.messages)
        with closing(bot()):
            measure(scratch / "home")


if __name__ == "__main__":
    main()
