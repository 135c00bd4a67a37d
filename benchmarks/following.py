"""What 5,000 unchanged files in a followed folder add to `ask` and to the launch."""

import os
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.harness import COMMAND, memorybot, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider
from benchmarks.terminal import TimedChat

_FILES = 5_000
_FOLDERS = 100
_ROUNDS = 15


def write_notes(folder: Path, prose: Prose) -> None:
    for number in range(_FILES):
        path = folder / f"topic-{number % _FOLDERS}" / f"note-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(prose.paragraph(5))


def main() -> None:
    provider, prose = SyntheticProvider(), Prose()
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with scratch_home(**provider.settings, TERM="xterm", UPKEEP="off") as scratch:
        write_notes(notes := scratch / "notes", prose)
        stores = {
            "followed": ["--follow", notes],
            "copies": [notes],
            "one file": [notes / "topic-0" / "note-0.md"],
        }
        for name, sources in stores.items():
            os.environ["MEMORYBOT_HOME"] = str(scratch / name)
            memorybot("add", *sources)
            memorybot("ask", prose.sentence())  # bytecode and indexes
        for _ in range(_ROUNDS):
            question = prose.sentence()
            for name in stores:
                os.environ["MEMORYBOT_HOME"] = str(scratch / name)
                asked = memorybot("ask", question)
                times["ask"][name].append(asked.seconds)
                times["ask, CPU time"][name].append(asked.cpu_seconds)
                with closing(TimedChat([COMMAND])) as chat:
                    times["launch to prompt"][name].append(chat.launch_seconds)
    for measure, by_store in times.items():
        followed = median(by_store.pop("followed"))
        others = (
            f"{name} {median(one) * 1e3:.0f} ms, ratio {followed / median(one):.2f}" for name, one in by_store.items()
        )
        print(f"{measure}: followed {followed * 1e3:.0f} ms; {'; '.join(others)}")


if __name__ == "__main__":
    main()
