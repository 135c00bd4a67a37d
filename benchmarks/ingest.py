"""The rate of `add` with the local embedder, against the bare embedder on the same passages.

The text is Python's own: the first modules of its standard library, and its help topics.
"""

import shutil
import sqlite3
import sysconfig
import time
from contextlib import closing
from pathlib import Path

from benchmarks.harness import memorybot, scratch_home
from memorybot.events import finish
from memorybot.models.local_embedder import LocalEmbedder

_MODULES = 60


def main() -> None:
    library = Path(sysconfig.get_path("stdlib"))
    embedder = LocalEmbedder()
    finish(embedder.prepare())
    with scratch_home() as scratch:
        (scratch / "input").mkdir()
        for path in [*sorted(library.glob("*.py"))[:_MODULES], library / "pydoc_data" / "topics.py"]:
            shutil.copy(path, scratch / "input")
        added = memorybot("add", scratch / "input")
        with closing(sqlite3.connect(scratch / "home" / "db" / "default" / "record.sqlite")) as record:
            texts = [f"{context}\n{text}" for context, text in record.execute("SELECT context, text FROM passages")]
    start = time.perf_counter()
    embedder.embed(texts)
    bare = time.perf_counter() - start
    rates = f"{len(texts) / added.seconds:.1f} a second, the bare embedder {len(texts) / bare:.1f}"
    print(f"{len(texts):,} passages: {rates}, ratio {bare / added.seconds:.2f}")


if __name__ == "__main__":
    main()
