"""Follow-ups on MTRAG: does the last turn of a dialogue send the passages that answer it?

Usage: python -m benchmarks.mtrag FILE [FOLDER], where FILE is mtrag.json.gz. A FOLDER keeps the home for the next run.
"""

import gzip
import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from statistics import mean

from benchmarks.harness import scratch_home
from memorybot import Memorybot
from memorybot.events import Answered
from memorybot.session import Session
from tests.support.provider import KEY, Provider

_TURNS = 7


def sources_sent(session: Session, provider: Provider, turns: Sequence[Mapping[str, str]]) -> set[str]:
    """Replay a dialogue in a new conversation, and name the files that its last turn sends passages of."""
    provider.chat_script.clear()
    provider.say(*(turn["content"] for turn in turns if turn["role"] == "assistant"))
    lines = ["/new", "/mc 0", *(" ".join(turn["content"].split()) for turn in turns if turn["role"] == "user")]
    answers = [event.answer for line in lines for event in session.handle(line) if isinstance(event, Answered)]
    if len(answers) != len(lines) - 2:
        raise RuntimeError(f"A turn was not answered: {lines}")
    return {Path(source.passage.source).stem for source in answers[-1].sources}


def main(file: str, folder: str = "") -> None:
    data = json.loads(gzip.decompress(Path(file).read_bytes()))
    settings = {"OPENAI_API_KEY": KEY, "EMBEDDING_MODEL": "local", "UPKEEP": "off"}
    with (
        closing(Provider()) as provider,
        scratch_home(Path(folder).resolve() if folder else None, OPENAI_BASE_URL=provider.url, **settings) as scratch,
        Memorybot() as bot,
    ):
        (passages := scratch / "passages").mkdir(exist_ok=True)
        for name, text in data["passages"].items():
            (passages / f"{name}.txt").write_text(text, encoding="utf-8")
        bot.add(passages)
        recalls = []
        with closing(bot.session(interactive=False)) as session:
            for dialogue in data["dialogues"]:
                sent = sources_sent(session, provider, dialogue["turns"][-_TURNS:])
                recalls.append(mean(name in sent for name in dialogue["evidence"]))
    print(f"Evidence among the last turn's sources: {mean(recalls):.3f} over {len(recalls)} dialogues.")


if __name__ == "__main__":
    main(*sys.argv[1:])
