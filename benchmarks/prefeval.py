"""Relevance of facts on PrefEval: does the preference that a request bears on reach the prompt?

Usage: python -m benchmarks.prefeval FILE, where FILE is prefeval.json.gz.
"""

import gzip
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from benchmarks.harness import memorybot, scratch_home
from tests.support.provider import KEY, Provider

UNRELATED = [
    "Explain recursion.",
    "What is 17 times 23?",
    "Who won the battle of Hastings?",
    "Why is the sky blue?",
    "How does a transistor work?",
    "What does the contract say about notice?",
    "Can you summarize the second chapter for me?",
    "Write a haiku about autumn.",
]


def preferences_sent(preferences: Sequence[str], questions: Sequence[str]) -> list[list[str]]:
    """Remember the preferences, ask each question in a new conversation, and return those in each prompt."""
    provider = Provider()
    lines = ["/mc 0", *(f"/remember {text}" for text in preferences), *(f"/new\n{text}" for text in questions)]
    try:
        with scratch_home(OPENAI_BASE_URL=provider.url, OPENAI_API_KEY=KEY, EMBEDDING_MODEL="local", UPKEEP="off"):
            memorybot(stdin="\n".join(lines))
    finally:
        provider.close()
    return [[text for text in preferences if text in provider.prompt(index)] for index in range(len(questions))]


def main(file: str) -> None:
    hits, sizes, unrelated = [], [], []
    for items in json.loads(gzip.decompress(Path(file).read_bytes())):
        preferences, questions = ([" ".join(item[key].split()) for item in items] for key in ("preference", "question"))
        sent = preferences_sent(preferences, [*questions, *UNRELATED])
        hits += [own in found for own, found in zip(preferences, sent, strict=False)]
        sizes += map(len, sent[: len(items)])
        unrelated += map(len, sent[len(items) :])
    print(f"The preference is sent for {mean(hits):.3f} of {len(hits)} requests, among a mean of {mean(sizes):.2f}.")
    print(f"An unrelated question gets a mean of {mean(unrelated):.2f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
