"""Answering pages on FinanceBench: in a store of several reports, does the first search cite the right pages?

Usage: python -m benchmarks.financebench FOLDER, with the reports as PDF files and questions.json.gz.
"""

import gzip
import json
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import memorybot, scratch_home, search_all

_MOST_CHARACTERS = 7_200
_PAGE = re.compile(r"\bpage (\d+)")  # its position in the file, which any printed number follows


def share_cited(question: Mapping[str, Any], found: Sequence[Mapping[str, Any]]) -> float:
    places = (_PAGE.search(item["location"]) for item in found if Path(item["source"]).name == question["file"])
    cited = {int(place[1]) for place in places if place}
    return mean(page in cited for page in question["pages"])


def main(folder: str) -> None:
    data = Path(folder)
    questions = json.loads(gzip.decompress((data / "questions.json.gz").read_bytes()))
    with scratch_home():
        added = memorybot("add", *sorted(data.glob("*.pdf")))
        results = search_all([question["question"] for question in questions])
    longest = max(sum(len(item["text"]) for item in found) for found in results)
    if longest > _MOST_CHARACTERS:
        sys.exit(f"A search returned {longest:,} characters, and the limit is {_MOST_CHARACTERS:,}.")
    score = mean(map(share_cited, questions, results))
    print(
        f"{added.output.strip()} Answering pages cited: {score:.3f} over {len(questions)} questions, "
        f"in at most {longest:,} characters."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
