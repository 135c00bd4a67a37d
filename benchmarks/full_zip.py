"""Peak memory of `add` for a zip that is nearly full of text and ends in dense files.

    python -m benchmarks.full_zip [MAX_READING_MB [NAME]]

By default the limits are a tenth of the usual ones. NAME is one of the dense shapes. It comes in falling sizes, so that
the largest that is still let in is read.
"""

import random
import sys
from multiprocessing import Process
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from benchmarks.harness import memorybot, scratch_home
from benchmarks.synthetic import SyntheticProvider
from memorybot.config import Limits
from memorybot.ingest.capacity import CHARACTERS
from tests.support.dense import SHAPES

_TEXTS = 20
_SENTENCE = "Пчёлы роятся в мае, когда в улье становится тесно. "  # Python holds these in two bytes each


def write(path: Path, megabytes: int, name: str) -> None:
    limits = Limits(max_reading_mb=megabytes)
    repeats = int(0.75 * CHARACTERS.most(limits) / _TEXTS / len(_SENTENCE) / 5)  # passages overlap
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr("film.mp4", random.randbytes(megabytes * 95_000), ZIP_STORED)  # to the usual limit of a file
        for text in range(_TEXTS):
            archive.writestr(f"{text}.txt", "".join(f"{text} {n} {_SENTENCE * 5}\n\n" for n in range(repeats)))
        for percent in range(98, 50, -8):
            archive.writestr(f"{percent}-{name}", SHAPES[name].data(limits, percent / 100))


def main(megabytes: int, name: str) -> None:
    with scratch_home(**SyntheticProvider().settings, MAX_READING_MB=str(megabytes)) as folder:
        writer = Process(target=write, args=(folder / "full.zip", megabytes, name))
        writer.start()  # a child's peak memory starts at its parent's
        writer.join()
        added = memorybot("add", folder / "full.zip", may_fail=True)  # it names the members that are skipped
    print(f"{added.cpu_seconds:.0f} s, peak {added.peak_megabytes:.0f} MB. {added.output.splitlines()[0]}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200, sys.argv[2] if sys.argv[2:] else "attributes.docx")
