"""What --json prints."""

import json
from typing import Any

from memorybot.text import printable
from memorybot.types import Passage


def passage_json(passage: Passage) -> dict[str, Any]:
    return {name: getattr(passage, name) for name in ("id", "text", "source", "location", "score")}


def print_json(value: object) -> None:
    print(printable(json.dumps(value)), flush=True)
