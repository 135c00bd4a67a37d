"""Lookups against a plain search, by turns, in a store of 100,000 passages with small sources and large ones.

Each goes the way of a model's call, and returns what fits in a result.
"""

import json
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.harness import memorybot, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider
from memorybot.config import find_home, load_settings
from memorybot.events import finish
from memorybot.services.lookups.context import LookupContext
from memorybot.services.lookups.registry import ON_DOCUMENTS, run_call
from memorybot.services.search import open_library
from memorybot.types import OWNER, ToolCall
from memorybot.workspace import Workspace
from tests.support.pdfs import make_pdf

_SMALL_FILES = 3_300
_PASSAGES_PER_FILE = 20
_LARGER_FILES = {"medium.txt": 2_000, "large.txt": 20_000}  # with their passages
_PAGES = 4_000  # of three passages each
_ROUNDS = 200
_RESULT_TOKENS = 20_000
_PLAIN = "plain search"


def fill_store(scratch: Path) -> None:
    prose, folder = Prose(), scratch / "input"
    (folder / "small").mkdir(parents=True)
    sizes = {f"small/note-{number}.txt": _PASSAGES_PER_FILE for number in range(_SMALL_FILES)}
    for name, passages in (sizes | _LARGER_FILES).items():
        (folder / name).write_text("\n\n".join(prose.paragraph() for _ in range(passages)))
    pages = ["\n".join(prose.sentence() for _ in range(42)) for _ in range(_PAGES)]
    (folder / "book.pdf").write_bytes(make_pdf(pages))
    print(memorybot("add", folder).output.strip())


def calls(scratch: Path) -> Iterator[tuple[str, str, dict[str, object]]]:
    """Each round's lookups in a new order: a label, the lookup and its arguments. The phrases are from the text."""
    prose, chance = Prose(seed=1), random.Random(0)
    sentences = (scratch / "input" / "large.txt").read_text().split(".")[:-1]
    for _ in range(_ROUNDS + 1):
        small, words = f"note-{chance.randrange(_SMALL_FILES)}.txt", chance.choice(sentences).split()
        one_round: list[tuple[str, str, dict[str, object]]] = [
            (_PLAIN, "search", {"query": prose.sentence()}),
            ("search that names a source", "search", {"query": f"{prose.sentence()} In {small.removesuffix('.txt')}"}),
            ("read a page", "read", {"source": "book.pdf", "part": str(chance.randint(1, _PAGES))}),
            ("search in a small source", "search", {"query": prose.sentence(), "source": small}),
            ("search in a medium source", "search", {"query": prose.sentence(), "source": "medium.txt"}),
            ("search in a large source", "search", {"query": prose.sentence(), "source": "large.txt"}),
            ("search in a folder", "search", {"query": prose.sentence(), "source": "small"}),
            ("exact, one word", "search", {"query": max(words, key=len), "exact": True}),
            ("exact, two words", "search", {"query": " ".join(words[:2]), "exact": True}),
            ("exact, three words", "search", {"query": " ".join(words[:3]), "exact": True}),
            ("exact in a small source", "search", {"query": " ".join(words[:3]), "exact": True, "source": small}),
            ("exact in a large source", "search", {"query": " ".join(words[:3]), "exact": True, "source": "large.txt"}),
        ]
        yield from chance.sample(one_round, len(one_round))


def measure(scratch: Path) -> None:
    times = defaultdict(list)
    with closing(Workspace(load_settings(find_home(None)))) as workspace:
        for label, name, arguments in calls(scratch):
            start = time.perf_counter()
            context = LookupContext(workspace, OWNER, open_library(workspace, OWNER, "default"), _RESULT_TOKENS)
            finish(run_call(ON_DOCUMENTS, context, ToolCall("", name, json.dumps(arguments))))
            times[label].append(1e3 * (time.perf_counter() - start))
    plain = median(times[_PLAIN][1:])
    for label, (_, *warm) in sorted(times.items()):
        slow = np.percentile(warm, 90)
        print(f"{label}: median {median(warm):.1f} ms, ratio {median(warm) / plain:.2f}; 90th percentile {slow:.1f} ms")


def main() -> None:
    with scratch_home(**SyntheticProvider().settings) as scratch:
        fill_store(scratch)
        measure(scratch)


if __name__ == "__main__":
    main()
