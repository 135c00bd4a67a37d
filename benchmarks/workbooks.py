"""Time and peak memory of `add` for a workbook of 100,000 rows, against one of 10,000, in each format.

The embedder is a loopback server that answers at once, so that reading, typing and indexing are what is measured.
"""

import random
import sys
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from benchmarks.harness import run
from benchmarks.prose import Prose
from benchmarks.reading import add
from benchmarks.synthetic import SyntheticProvider
from tests.support.workbooks import WRITERS, Cell, bold

_ROWS = 100_000
_MOST_XLS_ROWS = 50_000  # a sheet of that format ends at row 65,536
_NAMES = bold("Code", "Day", "Region", "Item", "Quantity", "Price", "Discount", "Note")


def write_workbook(path: Path, size: int) -> None:
    prose, chance = Prose(), random.Random(1)
    rows = [
        [
            Cell(row, "000000"),
            date(2024, 1, 1) + timedelta(row % 700),
            f"Region {row % 9}",
            prose.sentence(2),
            chance.randrange(50),
            Cell(chance.randrange(500_000) / 100, "$#,##0.00"),
            Cell(chance.randrange(30) / 100, "0%"),
            prose.sentence(6),
        ]
        for row in range(size)
    ]
    step = _MOST_XLS_ROWS if path.suffix == ".xls" else size
    sheets = {f"Sales {start // step + 1}": [_NAMES, *rows[start : start + step]] for start in range(0, size, step)}
    path.write_bytes(WRITERS[path.suffix[1:]](sheets))


def write_apart(suffix: str, folder: Path, size: int) -> None:
    """Write it in another process, since a child's peak memory starts at its parent's."""
    run([sys.executable, "-m", "benchmarks.workbooks", folder / f"sales.{suffix}", size])


def main() -> None:
    provider = SyntheticProvider()
    for suffix in WRITERS:
        tenth, whole = (add(provider, partial(write_apart, suffix), size) for size in (_ROWS // 10, _ROWS))
        times = f"{tenth.cpu_seconds:.1f} s, then {whole.cpu_seconds:.1f} s of CPU time"
        ratios = f"ratio {whole.cpu_seconds / tenth.cpu_seconds:.1f} ({whole.seconds / tenth.seconds:.1f} by the clock)"
        print(f"{suffix}: {times}, {ratios}; peak {whole.peak_megabytes:.0f} MB. {whole.output.strip()}", flush=True)


if __name__ == "__main__":
    write_workbook(Path(sys.argv[1]), int(sys.argv[2])) if sys.argv[1:] else main()
