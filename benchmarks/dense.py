"""CPU time and peak memory of `add` for the densest input of each format, just under its limit and just over it.

    python -m benchmarks.dense [MAX_READING_MB [NAME...]]

By default the limits are a tenth of the usual ones. The embedder is a loopback server that answers at once.
"""

import sys
from multiprocessing import Process
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

from benchmarks.harness import memorybot, scratch_home
from benchmarks.synthetic import SyntheticProvider
from memorybot.config import Limits
from tests.support.dense import SHAPES


def write(path: Path, megabytes: int, share: float) -> None:
    path.write_bytes(SHAPES[path.name].data(Limits(max_reading_mb=megabytes), share))


def written(path: Path, megabytes: int, share: float) -> Path:
    """Write it in another process, since a child's peak memory starts at its parent's."""
    writer = Process(target=write, args=(path, megabytes, share))
    writer.start()
    writer.join()
    return path


def refusal_seconds(path: Path) -> float:
    before = sum(getrusage(RUSAGE_CHILDREN)[:2])
    try:
        memorybot("add", path)
    except RuntimeError as error:
        if "over the limit" in str(error):
            return sum(getrusage(RUSAGE_CHILDREN)[:2]) - before
        raise
    raise RuntimeError(f"{path.name} was not refused.")


def main(megabytes: int, names: list[str]) -> None:
    provider = SyntheticProvider()
    for name in names or SHAPES:
        with scratch_home(**provider.settings, MAX_READING_MB=str(megabytes)) as folder:
            refusal = refusal_seconds(written(folder / name, megabytes, 1.02))
            added = memorybot("add", written(folder / name, megabytes, 0.98))
        cost = f"{added.cpu_seconds:.0f} s, peak {added.peak_megabytes:.0f} MB"
        print(f"{name}: {cost}; refused in {refusal:.1f} s. {added.output.strip()}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200, sys.argv[2:])
