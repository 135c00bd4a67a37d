"""Questions in seven languages on XQuAD's English articles: does one of the first four passages answer?

Usage: python -m benchmarks.xquad FILE [EMBEDDER...], with xquad.json.gz. By default both embedded embedders are run.
"""

import gzip
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import memorybot, scratch_home, search_all

_PASSAGES = 4


def is_answered(question: Mapping[str, Any], found: Sequence[Mapping[str, Any]]) -> bool:
    texts = (item["text"] for item in found[:_PASSAGES] if Path(item["source"]).stem == f"a{question['article']}")
    return any(question["answer"] in text for text in texts)


def main(file: str, *embedders: str) -> None:
    data = json.loads(gzip.decompress(Path(file).read_bytes()))
    questions = [(language, one) for language, some in data["questions"].items() for one in some]
    for embedder in embedders or ("local", "multilingual"):
        with scratch_home(EMBEDDING_MODEL=embedder) as scratch:
            (scratch / "articles").mkdir()
            for number, text in enumerate(data["articles"]):
                (scratch / "articles" / f"a{number}.txt").write_text(text, encoding="utf-8")
            added = memorybot("add", scratch / "articles")
            results = search_all([one["question"] for _, one in questions], "-k", _PASSAGES)
        answered: dict[str, list[bool]] = {language: [] for language in data["questions"]}
        for (language, one), found in zip(questions, results, strict=True):
            answered[language].append(is_answered(one, found))
        scores = ", ".join(f"{language} {mean(some):.3f}" for language, some in answered.items())
        print(f"{embedder}: {added.output.strip()} Answered in the first {_PASSAGES} passages: {scores}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
