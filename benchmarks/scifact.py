"""nDCG@10 by document on SciFact: does `search` rank the abstracts that bear on a claim first?

Usage: python -m benchmarks.scifact FOLDER, with corpus.jsonl.gz, queries.jsonl and qrels_test.tsv in BEIR's layout.
"""

import gzip
import json
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from benchmarks.harness import memorybot, scratch_home, search_all

_PASSAGES = 50  # enough to name ten documents


def ndcg(ranked: Sequence[str], relevant: set[str]) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(10)]
    found = sum(gain for gain, document in zip(gains, ranked, strict=False) if document in relevant)
    return found / sum(gains[: len(relevant)])


def main(folder: str) -> None:
    data = Path(folder)
    relevant = defaultdict(set)
    for line in (data / "qrels_test.tsv").read_text().splitlines()[1:]:
        claim, document, score = line.split("\t")
        if int(score):
            relevant[claim].add(document)
    claims = {item["_id"]: item["text"] for item in map(json.loads, (data / "queries.jsonl").read_text().splitlines())}
    with scratch_home() as scratch, gzip.open(data / "corpus.jsonl.gz") as corpus:
        (scratch / "abstracts").mkdir()
        for item in map(json.loads, corpus):
            text = f"# {item['title']}\n\n{item['text']}\n"
            (scratch / "abstracts" / f"{item['_id']}.md").write_text(text, encoding="utf-8")
        added = memorybot("add", scratch / "abstracts")
        results = search_all([claims[claim] for claim in relevant], "-k", _PASSAGES)
    rankings = [list(dict.fromkeys(Path(item["source"]).stem for item in found)) for found in results]
    score = mean(map(ndcg, rankings, relevant.values()))
    print(f"{added.output.strip()} nDCG@10 {score:.3f} over {len(rankings)} claims.")


if __name__ == "__main__":
    main(*sys.argv[1:])
