"""Time and peak memory of reading real PDFs, against pypdf's plain text of the same pages.

Usage: python -m benchmarks.reports FOLDER. Nothing is split or embedded, and the times are the processor's.
"""

import resource
import sys
import time
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from pypdf import PdfReader

from memorybot.ingest.readers import read


def with_layout(data: bytes) -> list[str]:
    return [section.text for section in read("report.pdf", data)]


def as_plain_text(data: bytes) -> list[str]:
    return [page.extract_text() for page in PdfReader(BytesIO(data)).pages]


def seconds(reader: Callable[[bytes], list[str]], files: list[Path]) -> float:
    start = time.process_time()
    for file in files:
        reader(file.read_bytes())
    return time.process_time() - start


def main(folder: str) -> None:
    files = sorted(Path(folder).glob("*.pdf"))
    ours = seconds(with_layout, files)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    plain = seconds(as_plain_text, files)
    print(f"{len(files)} files: {ours:.1f} s, peak {peak:.0f} MB. Plain text: {plain:.1f} s. Ratio {ours / plain:.2f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
