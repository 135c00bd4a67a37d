"""Evidence recall: the share of the messages that answer a question which `search --memory` returns."""

import gzip
import json
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.harness import memorybot, scratch_home, search_all

EXCERPT_CHARACTERS = 300  # of a long message, this much counts as the message

# A provider sets the default budget. A search makes no chat call, so nothing has to listen there.
_PROVIDER = {"OPENAI_BASE_URL": "http://127.0.0.1:9/v1", "OPENAI_API_KEY": "unused", "EMBEDDING_MODEL": "local"}
_BUDGETS = {"MAX_PROMPT_TOKENS=4000": "4000", "default budget": ""}


class Question(NamedTuple):
    text: str
    kind: str
    evidence: list[str]


class History(NamedTuple):
    name: str
    lines: list[dict[str, str]]  # as `import` reads them
    questions: list[Question]


def read_histories(folder: str) -> Iterator[History]:
    """Each NAME.json.gz in a folder. If it says which day is `today`, its times are shifted to the real one."""
    for path in sorted(Path(folder).glob("*.json.gz")):
        sample = json.loads(gzip.decompress(path.read_bytes()))
        lines = sample["history"]
        if "today" in sample:
            shift = date.today() - date.fromisoformat(sample["today"])
            lines = [{**line, "time": (datetime.fromisoformat(line["time"]) + shift).isoformat()} for line in lines]
        asked = [
            Question(one["question"], one["kind"], [lines[index]["content"].strip() for index in one["evidence"]])
            for one in sample["questions"]
            if one["evidence"]
        ]
        yield History(path.name.removesuffix(".json.gz"), lines, asked)


def report(
    histories: Iterable[History], homes: str, enough: int = sys.maxsize, settings: Callable[[], dict[str, str]] = dict
) -> None:
    """Print the recall in both budgets. A message counts if it is returned whole, or `enough` characters of it."""
    recalls: dict[str, dict[str, list[float]]] = {budget: defaultdict(list) for budget in _BUDGETS}
    sizes: dict[str, list[int]] = defaultdict(list)
    if homes:
        Path(homes).mkdir(parents=True, exist_ok=True)
    for history in histories:
        with scratch_home(Path(homes, history.name).resolve() if homes else None, **_PROVIDER | settings()) as scratch:
            _import_once(history, scratch / "history.jsonl")
            for budget, tokens in _BUDGETS.items():
                os.environ["MAX_PROMPT_TOKENS"] = tokens
                results = search_all([question.text for question in history.questions], "--memory")
                for question, found in zip(history.questions, results, strict=True):
                    texts = [item["text"] for item in found]
                    recalls[budget][question.kind].append(mean(_has(texts, one, enough) for one in question.evidence))
                    sizes[budget].append(sum(map(len, texts)))
    for budget, by_kind in recalls.items():
        overall, size = mean(value for values in by_kind.values() for value in values), mean(sizes[budget])
        print(f"{budget}: {overall:.3f} over {len(sizes[budget])} questions, at a mean of {size:,.0f} characters")
        for kind, values in sorted(by_kind.items()):
            print(f"  {kind}: {mean(values):.3f} over {len(values)}")


def _import_once(history: History, path: Path) -> None:
    """The file is there only after a finished import, and so marks a home that can be used again."""
    if not path.exists():
        pending = path.with_stem("pending")
        pending.write_text("".join(json.dumps(line) + "\n" for line in history.lines))
        memorybot("import", pending)
        pending.rename(path)


def _has(texts: Sequence[str], message: str, enough: int) -> bool:
    return any(message in text for text in texts) or sum(len(text) for text in set(texts) if text in message) >= enough
