"""Kills work that is done in bulk. Run again, it has to give the same home as a run that nothing disturbed."""

import json
import re
import shutil
from pathlib import Path

from memorybot import Memorybot, events
from memorybot.storage.migrations import MIGRATIONS
from tests.support.chat import import_history, write
from tests.support.kills import Ordeal
from tests.support.provider import Reply
from tests.support.transcripts import claude_session, write_lines

BULK_STAGES = ("upgrade", "sync", "transcripts", "learn")
_FROZEN = Path(__file__).parent.parent / "homes"


def _reply(body):
    """It reports each pet that a request's messages name."""
    if "old conversations" not in body["messages"][0]["content"]:
        return None
    pets = re.findall(r"pet\d+", body["messages"][-1]["content"].partition("<conversation>")[2])
    usual = {"message": 1, "replaces": 0, "adds": True, "instruction": False, "topics": ""}
    return Reply(json.dumps({"facts": [usual | {"subject": pet, "value": f"has {pet}"} for pet in pets]}))


class BulkOrdeal(Ordeal):
    def __init__(self, provider, seed):
        super().__init__(provider, seed)
        provider.gate = _reply
        self._folder = self._home.with_name("followed")
        self._undisturbed = {}

    def _upgrade(self):
        frozen = _FROZEN / f"format-{self._random.randrange(1, len(MIGRATIONS))}.zip"
        self._kill_and_finish("upgrade", "/lcs", lambda: shutil.unpack_archive(frozen, self._home), frozen.name)

    def _sync(self):
        def change_a_followed_folder():
            notes = [write(self._folder / f"{n}.md", f"# Note\n\nold{n}\n\n# More\n\nkept{n}") for n in range(12)]
            self._finish(f"/follow {self._folder}")
            for n in range(3):
                write(notes[n], f"# Note\n\nedited{n}\n\n# More\n\nkept{n}")
                notes[3 + n].rename(self._folder / f"moved {n}.md")
                notes[6 + n].unlink()
                write(self._folder / f"new {n}.md", f"new{n}")

        self._kill_and_finish("sync", "/sync", change_a_followed_folder)

    def _transcripts(self):
        def write_transcripts():
            for n in range(12):
                records = claude_session(*(f"said{n}x{turn}" for turn in range(6)), sessionId=f"session-{n}")
                write_lines(self._folder / f"session-{n}.jsonl", records)

        self._kill_and_finish("transcripts", f"/import --follow {self._folder}", write_transcripts)

    def _learn(self):
        def import_talks():
            texts = [f"I have pet{n}." if n % 10 == 0 else f"Line {n}." for n in range(240)]
            with Memorybot() as bot:
                import_history(bot, [("2022-01-01", texts)])

        self._kill_and_finish("learn", "/learn", import_talks)

    def _kill_and_finish(self, stage, line, prepare, variant=""):
        def start_over():
            for folder in (self._home, self._folder):
                shutil.rmtree(folder, ignore_errors=True)
            prepare()

        if (stage, variant) not in self._undisturbed:
            start_over()
            self._undisturbed[stage, variant] = self._finish(line)
        start_over()
        self._run(stage, [line])
        assert self._finish(line) == self._undisturbed[stage, variant]
        self.acknowledged[f"item after {stage}"] += len(self._undisturbed[stage, variant])

    def _finish(self, line):
        """Run a line to its end, and return every message, fact and passage of the home."""
        with Memorybot() as bot:
            session = bot.session(interactive=False)
            assert [one for one in session.handle(line) if isinstance(one, events.Failure)] == []
            bot.export_history(exported := self._home.with_name("export.jsonl"))
            # A recovered draft is dated by its file, and a fact's key is random.
            fields = ("conversation", "store", "role", "content", "status", "subject", "fact")
            rows = map(json.loads, exported.read_text().splitlines())
            held = [tuple(str(row.get(name)) for name in fields) for row in rows]
            for store in map(session.state.workspace.stores.open, session.state.workspace.stores.names()):
                held += [(store.sources.keys([id])[id], text) for id, text in store.corpus.record.texts()]
            assert bot.doctor()
        return sorted(held)
