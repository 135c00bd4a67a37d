"""Writes a small home with some of everything, as format-N.zip. Run it once for each new format, and never again.

Usage: python -m tests.homes.generate
"""

import json
import os
import shutil
from pathlib import Path

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings

from benchmarks.harness import scratch_home
from memorybot import Memorybot, MemoryStore, ScalarStore, VectorStore, events
from memorybot.services.assistants import Assistant
from memorybot.storage.migrations import MIGRATIONS
from tests.support.chat import write
from tests.support.provider import KEY, Provider, Refusal, Reply
from tests.support.transcripts import claude_session, write_lines

# Records hold their files' paths, so it is written in a place that names nobody.
_PLACE = Path("/tmp/frozen")
IMPORTED = [
    {"conversation": "trip", "role": "user", "name": "", "content": text, "time": "2024-03-01T10:00:00+01:00"}
    for text in ("We rented a kayak in Tromsø.", "The safe opens with marmalade.")
]


class Letters(Embeddings):
    def embed_query(self, text):
        return [float(text.lower().count(letter)) for letter in "abcdefghijklmnopqrstuvwxyz"]

    def embed_documents(self, texts):
        return list(map(self.embed_query, texts))


def chat(session, *lines):
    for line in lines:
        failures = [event for event in session.handle(line) if isinstance(event, events.Failure)]
        assert not failures, failures
        session.state.upkeep.wait()


def fill(home, provider):
    write(home / ".env", "EMBEDDING_MODEL=words\n")
    write(home / "prompts" / "system.md", "You are the keeper of a greenhouse.")
    write(home / "docs" / "handbook.md", "# Greenhouse\n\n## Watering\n\nWater the orchids every ninth day.\n")
    write(home / "docs" / "old.txt", "The ferns are gone.")
    prices = write(home.with_name("prices.csv"), "item;price\nTrowel;4,50\n")
    history = write(home.with_name("history.jsonl"), "\n".join(map(json.dumps, IMPORTED)))
    with Memorybot() as bot:
        owner = bot.session(interactive=False)
        chat(owner, "/remove old.txt", f"/import {history}", "/forget marmalade", "/cc 3", "/mc 2")
        chat(owner, "/remember I live in Porto", "/remember I live in Lisbon", "/remember Always answer in French")
        provider.say("Hello, Biscuit.", "A wrong answer.", "Every ninth day [1].", Reply("It was cut", "length"))
        provider.keep("They spoke of a dog.", [("dog", "Biscuit")], ["Ask about the orchids."])
        chat(owner, "My dog is Biscuit.", "When do I water the orchids?", "/retry", "Tell a long tale.", "/new")
        chat(owner, "/ccs shop", "/private on", f"/docs {prices}", "The till's code is K-4417.")

        provider.say("Half of an answer")
        turn = owner.handle("Is this one under way?")
        next(event for event in turn if isinstance(event, events.Text))
        drafts = {path: path.read_bytes() for path in home.glob("memory/drafts/*.jsonl")}
        turn.close()
        chat(owner, "/forget under way", "/ccs default")
        chat(bot.session("visitor"), "I collect stamps.")
        fill_since_format_4(bot, provider)
    for path, content in drafts.items():  # as a kill would have left it
        write(path, content)
    VectorStore("birds", Letters()).insert([Document("Herons wade.", metadata={"page": 3})])
    ScalarStore("birds").insert(["Storks migrate."])
    MemoryStore("chats", "one").add_history([{"question": "Do herons wade?", "answer": "Yes."}])


def fill_since_format_4(bot, provider):
    transcripts = _PLACE / "transcripts"
    write_lines(transcripts / "one.jsonl", claude_session("The queen is marked blue.", "Then she is from last year."))
    owner = bot.session()
    owner.trust_terminal()
    chat(owner, "/ccs bees", f"/import --follow {transcripts}")
    provider.say(Refusal(401))
    list(owner.handle("Was this one answered?"))
    Assistant(owner.state.workspace, "bees").remember("I keep two hives", "codex")
    chat(owner, "/ccs default")


def main():
    target = Path(__file__).with_name(f"format-{len(MIGRATIONS)}.zip")
    if target.exists():
        raise SystemExit(f"{target.name} is frozen.")
    provider = Provider()
    _PLACE.mkdir()
    try:
        with scratch_home(_PLACE, OPENAI_BASE_URL=provider.url, OPENAI_API_KEY=KEY):
            fill(home := Path(os.environ["MEMORYBOT_HOME"]), provider)
        shutil.make_archive(str(target.with_suffix("")), "zip", home)
    finally:
        shutil.rmtree(_PLACE)


if __name__ == "__main__":
    main()
