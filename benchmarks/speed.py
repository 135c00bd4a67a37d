"""Launch, first token and one-shot time, side by side with `llm`, which retrieves nothing.

Usage: python -m benchmarks.speed PATH_OF_LLM, such as ~/.local/bin/llm after `uv tool install llm`.
"""

import json
import os
import sqlite3
import sys
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.harness import COMMAND, run, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider, fill_home
from benchmarks.terminal import TimedChat
from tests.support.provider import Reply

_ROUNDS = 15
_TURNS = 5
_ANSWER = "Certainly"
_UPKEEP_SECONDS = 3  # `ask` leaves its upkeep running, which would slow the other program


def use_local_embedder(home: Path) -> None:
    """The stored vectors stay synthetic, which saves ten minutes. Every query goes through the real embedder."""
    del os.environ["EMBEDDING_MODEL"]
    for path in home.rglob("record.sqlite"):
        with closing(sqlite3.connect(path)) as record, record:
            record.execute("UPDATE meta SET value = 'local' WHERE key = 'embedder'")


def set_up_llm(folder: Path, url: str) -> None:
    folder.mkdir()
    os.environ["LLM_USER_PATH"] = str(folder)
    model = {"model_id": "loopback", "model_name": "loopback", "api_base": url}
    (folder / "extra-openai-models.yaml").write_text(json.dumps([model]))


def main(llm: str) -> None:
    provider, prose = SyntheticProvider(), Prose(seed=1)
    provider.key = None
    provider.gate = lambda body: Reply(f"{_ANSWER}. {prose.paragraph(3)}") if body.get("stream") else None
    chats = {"memorybot": [COMMAND], "llm": [llm, "chat", "-m", "loopback"]}
    one_shots = {"memorybot": [COMMAND, "ask"], "llm": [llm, "-m", "loopback"]}
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with scratch_home(**provider.settings, TERM="xterm") as scratch:
        fill_home(scratch, passages=20_000, messages=2_000)
        use_local_embedder(scratch / "home")
        set_up_llm(scratch / "llm", provider.url)
        for command in one_shots.values():  # bytecode, downloads and indexes
            run([*command, prose.sentence()])
        for _ in range(_ROUNDS):
            for name in chats:
                with closing(TimedChat(chats[name])) as chat:
                    times["launch to prompt"][name].append(chat.launch_seconds)
                    first, *later = (chat.seconds_to(_ANSWER, prose.sentence()) for _ in range(_TURNS))
                    at_once = [chat.seconds_to(_ANSWER, prose.sentence(), pauses=False) for _ in range(2)]
                times["Enter to first token, first turn"][name].append(first)
                times["Enter to first token, later turns"][name] += later
                times["the same, with no pause before Enter"][name] += at_once
                times["one question, start to exit"][name].append(run([*one_shots[name], prose.sentence()]).seconds)
                time.sleep(_UPKEEP_SECONDS)
    for measure, by_program in times.items():
        ours, theirs = median(by_program["memorybot"]), median(by_program["llm"])
        print(f"{measure}: {ours * 1e3:.0f} ms, llm {theirs * 1e3:.0f} ms, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
