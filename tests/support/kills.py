"""Kills a chat at random moments, and then holds its home to all that the chat had acknowledged."""

import json
import multiprocessing
import os
import random
import shutil
import signal
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

from memorybot import Memorybot, events
from memorybot.interrupts import interrupt_when_safe
from tests.support.chat import files_holding, write
from tests.support.provider import Reply

STAGES = ("ingest", "turn", "snapshot", "reindex", "forget")

# A fork of a process that has the libraries loaded starts at once, so that the kill lands in the work.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [f"memorybot.{name}" for name in "app chat.turn memory.memory documents.sync.run models.connection".split()]
    + ["chardet", "markdown_it", "httpcore2"]
)
_PATIENCE_SECONDS = 120


def _chat(environment, lines, pipe):
    """Reports each event as a front end would show it. After Ctrl-C it goes on with the next line, as the REPL does."""
    os.environ.clear()
    os.environ.update(environment)
    is_busy = False
    signal.signal(signal.SIGINT, lambda *arguments: is_busy and interrupt_when_safe(*arguments))
    bot = Memorybot(on_event=pipe.send)
    session = bot.session(interactive=False)
    pipe.send("ready")
    for line in lines:
        pipe.send(line)
        try:
            is_busy = True
            if line == "migrate":
                bot.migrate()
            else:
                events.finish(session.handle(line), pipe.send)
            is_busy = False
        except KeyboardInterrupt:
            is_busy = False
    pipe.send("done")
    os._exit(0)


def answer_to(question):
    return " ".join(f"a{question[1:]}{word}" for word in range(40))


class Ordeal:
    """The home of MEMORYBOT_HOME, and a plain model of what it has to hold."""

    def __init__(self, provider, seed, how=signal.SIGKILL):
        provider.gate = lambda body: (
            body.get("stream") and Reply(answer_to(body["messages"][-1]["content"].split()[-1]), pause=0.002)
        )
        self.kills, self.acknowledged = Counter(), Counter()
        self._home = Path(os.environ["MEMORYBOT_HOME"])
        self._random, self._how = random.Random(seed), how
        self._seconds = defaultdict(lambda: 60.0)  # how long a stage takes, once it has been seen to end
        self._names = (f"{number}x" for number in range(1_000, 10**6))
        self._sources = {}  # each one's sections
        self._exchanges = {}  # as much of each answer as was shown, and whether that was all
        self._forgotten = set()

    def kill_during(self, stage, **settings):
        before = self.kills[stage]
        while self.kills[stage] == before:  # it may end before the kill comes
            getattr(self, f"_{stage}")(**settings)

    def _ingest(self, stage="ingest", sizes=(1, 5, 20), **options):
        paths = [self._home.with_name("in") / f"{next(self._names)}.md" for _ in sizes]
        paths += self._random.sample(sorted(self._sources), min(1, len(self._sources)))  # an edit
        new = {}
        for path, size in zip(paths, (*sizes, 3), strict=False):
            kept = self._sources.get(path, [])[:2]
            new[path] = kept + [f"# Part\n\nw{next(self._names)}" for _ in range(size)]
            write(path, "\n\n".join(new[path]))
        shown = self._run(stage, [f"/docs {path}" for path in paths], **options)
        for path in paths:
            if any(isinstance(event, events.Result) for event in shown[f"/docs {path}"]):
                self._sources[path] = new.pop(path)
                self.acknowledged["source"] += 1
        self._check(maybe_sources=new)

    def _snapshot(self):
        self._ingest("snapshot", sizes=(70,), at_sight_of=self._home / "db/default/index/vectors/graph.new")

    def _turn(self):
        self._run("turn", [f"q{next(self._names)}" for _ in range(3)])
        self._check()

    def _reindex(self):
        embedder = self._random.choice(["words", "wide"])
        lines = [f"/reindex {target} {embedder}" for target in ("store", "memory")]
        shown = self._run("reindex", lines)
        is_done = any(isinstance(event, events.Result) for event in shown[lines[0]])
        self._check(embedder=embedder if is_done and self._sources else None)

    def _forget(self):
        while not self._exchanges:
            self._turn()
        question = self._random.choice(sorted(self._exchanges))
        shown = self._run("forget", [f"/forget {question}"])
        if any(isinstance(event, events.Result) for event in shown[f"/forget {question}"]):
            self._note_forgotten(question)
            self.acknowledged["erasure"] += 1
        self._check(maybe_forgotten=question)

    def _migrate(self, new_servers):
        """On a copy, since a home that has moved no longer records in its embedded memory."""
        before, moved = dict(os.environ), self._copy()
        os.environ.update(new_servers(), MEMORYBOT_HOME=str(moved))
        try:
            self._run("migrate", ["migrate"])
            with Memorybot() as bot:
                bot.migrate()
            self._check_home(moved)
        finally:
            os.environ.clear()
            os.environ.update(before)

    def _run(self, stage, lines, at_sight_of=None):
        """Returns the events of each line."""
        if self._how == signal.SIGINT:
            lines = [*lines, f"q{next(self._names)}"]  # the session has to outlive it
        if at_sight_of:
            at_sight_of.unlink(missing_ok=True)
        ours, theirs = _PROCESSES.Pipe(duplex=False)
        process = _PROCESSES.Process(target=_chat, args=(dict(os.environ), lines, theirs), daemon=True)
        process.start()
        theirs.close()
        assert ours.recv() == "ready"
        start, has_ended, was_sent = time.monotonic(), threading.Event(), threading.Event()
        delay = self._random.uniform(0, 0.002 if at_sight_of else self._seconds[stage])

        def strike():
            while at_sight_of and not at_sight_of.exists() and not has_ended.wait(0.0001):
                pass
            if not has_ended.wait(delay):
                was_sent.set()
                os.kill(process.pid, self._how)

        (killer := threading.Thread(target=strike)).start()
        shown, line = defaultdict(list), ""
        try:
            while line != "done":
                assert ours.poll(_PATIENCE_SECONDS), f"It hangs at {line}."
                if isinstance(message := ours.recv(), str):
                    line = message
                else:
                    shown[line].append(message)
        except (EOFError, OSError):
            assert (was_sent.is_set(), self._how) == (True, signal.SIGKILL), f"It died by itself at {line}."
        finally:
            has_ended.set()
            killer.join()
            process.kill()
            process.join()
        if was_sent.is_set() and (line != "done" or self._how == signal.SIGINT):
            self.kills[stage] += 1
            self._seconds[stage] *= 1.1  # the home grows
        else:
            self._seconds[stage] = time.monotonic() - start
        self._take_note(shown)
        return shown

    def _take_note(self, shown):
        failures = [(line, one) for line, seen in shown.items() for one in seen if isinstance(one, events.Failure)]
        assert not failures, failures
        for line, seen in shown.items():
            if line.startswith("q") and (text := "".join(one.text for one in seen if isinstance(one, events.Text))):
                is_whole = any(isinstance(event, events.Answered) for event in seen)
                self._exchanges[line] = text, is_whole
                self.acknowledged["whole answer" if is_whole else "answer under way"] += 1

    def _note_forgotten(self, question):
        del self._exchanges[question]
        self._forgotten.add(question)

    def _check(self, **doubts):
        """On a copy, so that the next kill can land in the recovery from this one."""
        self._check_home(self._copy(), **doubts)

    def _copy(self):
        copy = self._home.with_name("copy")
        shutil.rmtree(copy, ignore_errors=True)
        return shutil.copytree(self._home, copy)

    def _check_home(self, home, maybe_sources=(), maybe_forgotten=None, embedder=None):
        heard = []
        with Memorybot(home, on_event=heard.append) as bot:
            bot.export_history(exported := home.with_name("export.jsonl"))
            self._check_exchanges(home, list(map(json.loads, exported.read_text().splitlines())), maybe_forgotten)
            store = bot.session().state.user.store
            held = defaultdict(list)
            for source, text in store.corpus.record.texts():
                held[Path(store.sources.keys([source])[source])].append(text)
            for path in maybe_sources:  # in whole, or not at all
                if sorted(held.get(path, [])) == sorted(maybe_sources[path]):
                    self._sources[path] = maybe_sources[path]
            assert {path: sorted(texts) for path, texts in held.items()} == {
                path: sorted(texts) for path, texts in self._sources.items()
            }
            for texts in self._random.sample(list(self._sources.values()), min(3, len(self._sources))):
                assert bot.search(texts[-1].split()[-1], 1)[0].text == texts[-1]
            for question in self._random.sample(sorted(self._exchanges), min(3, len(self._exchanges))):
                assert [one.text for one in bot.search(question, memory=True)].count(question) == 1
            assert embedder in (None, store.corpus.embedding.record.embedder())
            assert bot.doctor(), heard
        assert [event for event in heard if getattr(event, "cause", None)] == []

    def _check_exchanges(self, home, messages, maybe_forgotten):
        assert [message["role"] for message in messages] == ["user", "assistant"] * (len(messages) // 2)
        answers = {asked["content"]: answer for asked, answer in zip(messages[::2], messages[1::2], strict=True)}
        assert len(answers) == len(messages) // 2
        if maybe_forgotten in self._exchanges and maybe_forgotten not in answers:
            self._note_forgotten(maybe_forgotten)
        logs = "".join(path.read_text() for path in home.glob("chat_logs/*.md"))
        for question, (text, is_whole) in self._exchanges.items():
            assert answers[question]["content"].startswith(text)
            assert not is_whole or "status" not in answers[question]
            assert (logs.count(f"> {question}\n"), logs.count(text)) == (1, 1)
        for question in self._forgotten:
            assert files_holding(home, question) + files_holding(home, f"a{question[1:]}0 ") == []
