"""Evidence recall on LoCoMo: does `search --memory` return the messages that answer a question?

Usage: python -m benchmarks.locomo FOLDER, where FOLDER holds one JSON file for each of LoCoMo's conversations.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import memorybot, scratch_home, search_all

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


def main(folder: str, settings: Callable[[], dict[str, str]] = dict) -> None:
    recalls: dict[int, list[float]] = defaultdict(list)
    sizes = []
    for path in sorted(Path(folder).glob("*.json")):
        sample = json.loads(path.read_bytes())
        lines = dict(messages(sample))
        asked = list(questions(sample, set(lines)))
        with scratch_home(**settings()) as scratch:
            (scratch / "history.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines.values()))
            memorybot("import", scratch / "history.jsonl")
            results = search_all([question for question, _, _ in asked], "--memory")
        for (_, category, evidence), found in zip(asked, results, strict=True):
            texts = [item["text"] for item in found]
            recalls[category].append(mean(any(lines[id]["content"] in text for text in texts) for id in evidence))
            sizes.append(sum(map(len, texts)))
    for category, values in sorted(recalls.items()):
        print(f"category {category}: {mean(values):.3f} over {len(values)} questions")
    overall = mean(value for values in recalls.values() for value in values)
    print(f"Evidence recall {overall:.3f} over {len(sizes)} questions, at a mean of {mean(sizes):,.0f} characters.")


if __name__ == "__main__":
    main(*sys.argv[1:])
