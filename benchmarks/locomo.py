"""Evidence recall on LoCoMo: does `search --memory` return the messages that answer a question?

Usage: python -m benchmarks.locomo FOLDER [HOMES], where FOLDER holds one JSON file for each of LoCoMo's conversations.
The imported histories are kept in HOMES for the next run.
"""

import json
import re
import sys
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.evidence import History, Question, report

_UNANSWERABLE = 5


def messages(sample: dict[str, Any]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each turn's id, and the turn as a line of an import."""
    sessions = sample.get("conversation", sample)
    for name, turns in sessions.items():
        if re.fullmatch(r"session_\d+", name):
            time = datetime.strptime(sessions[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").isoformat()
            for turn in turns:
                role = "user" if turn["speaker"] == sessions["speaker_a"] else "assistant"
                text = " ".join(filter(None, [turn["text"].strip(), turn.get("blip_caption")]))
                line = {"conversation": name, "role": role, "name": turn["speaker"], "content": text, "time": time}
                yield turn["dia_id"], line


def questions(sample: dict[str, Any], known: set[str]) -> Iterator[tuple[str, int, set[str]]]:
    for item in sample["qa"]:
        evidence = set(re.findall(r"D\d+:\d+", " ".join(item["evidence"]))) & known
        if item["category"] != _UNANSWERABLE and evidence:
            yield item["question"], item["category"], evidence


def histories(folder: str) -> Iterator[History]:
    for path in sorted(Path(folder).glob("*.json")):
        sample = json.loads(path.read_bytes())
        lines = dict(messages(sample))
        asked = [
            Question(text, f"category {category}", [lines[id]["content"] for id in evidence])
            for text, category, evidence in questions(sample, set(lines))
        ]
        yield History(path.stem, list(lines.values()), asked)


def main(folder: str, homes: str = "", settings: Callable[[], dict[str, str]] = dict) -> None:
    report(histories(folder), homes, settings=settings)


if __name__ == "__main__":
    main(*sys.argv[1:])
