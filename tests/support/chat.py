"""A session in this process, and ways to look at a home."""

import json
import time
from pathlib import Path

from memorybot import Memorybot
from memorybot.frontends.rendering.plain import PlainRenderer


class Chat:
    """Types lines into a session, and returns what a pipe would show."""

    def __init__(self, capsys, store=None, user=None, interactive=False):
        self._capsys = capsys
        self.bot = Memorybot(store=store)
        self.session = self.bot.session(user, interactive=interactive)

    def __call__(self, *lines, wait=True):
        renderer = PlainRenderer()
        for line in lines:
            for event in self.session.handle(line):
                renderer.show(event)
            renderer.settle()
            if wait:
                self.wait_for_upkeep()
        captured = self._capsys.readouterr()
        return captured.err + captured.out

    def wait_for_upkeep(self):
        self.session.state.upkeep.wait()

    def close(self):
        self.session.close()
        self.bot.close()


def wait_until(is_so):
    deadline = time.monotonic() + 45
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def files_holding(folder, text):
    return sorted(
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_file() and text.lower().encode() in path.read_bytes().lower()
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def import_history(bot, conversations, **common):
    """Each conversation is a day and its messages, which take turns. A message may be a name and its text."""
    lines = []
    for number, (day, messages) in enumerate(conversations):
        for position, message in enumerate(messages):
            name, text = message if isinstance(message, tuple) else ("", message)
            line = {"conversation": f"c{number}", "role": "assistant" if position % 2 else "user", "name": name}
            lines.append(json.dumps({**line, "content": text, "time": f"{day}T10:{position:02}:00", **common}))
    bot.import_history(write(Path("history.jsonl"), "\n".join(lines)))
