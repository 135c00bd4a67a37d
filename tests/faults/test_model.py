"""Any order of adding, editing, removing, chatting, forgetting and reopening agrees with two plain dictionaries."""

import json
import shutil
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from memorybot import Memorybot, events
from tests.support.chat import files_holding, write

# Documents and messages have words of their own: /forget leaves documents as they are.
BIRDS, PETS = "heron stork egret".split(), "ferret gerbil iguana axolotl".split()
NAMES, STORES = st.sampled_from("abc"), st.sampled_from(["default", "work"])


class Home(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.store, self.sources, self.said = "default", {}, []  # sections by store and path; messages with stores
        self.open()

    def open(self):
        self.bot = Memorybot(self.folder / "home")
        self.session = self.bot.session(interactive=False)

    def close(self):
        self.session.close()
        self.bot.close()

    def teardown(self):
        self.close()
        shutil.rmtree(self.folder)

    def type(self, line):
        shown = list(self.session.handle(line))
        self.session.state.upkeep.wait()
        assert [event for event in shown if isinstance(event, events.Failure)] == []
        return [passage for event in shown if isinstance(event, events.Found) for passage in event.passages]

    @rule(name=NAMES, birds=st.lists(st.sampled_from(BIRDS), min_size=1, unique=True))
    def add_or_edit(self, name, birds):
        sections = [f"# {name}{bird}\n\n{bird}" for bird in birds]
        path = write(self.folder / f"{name}.md", "\n\n".join(sections))
        self.type(f"/docs {path}")
        self.sources[self.store, str(path)] = sections

    @precondition(lambda self: any(store == self.store for store, _ in self.sources))
    @rule(data=st.data())
    def remove(self, data):
        path = data.draw(st.sampled_from(sorted(path for store, path in self.sources if store == self.store)))
        self.type(f"/remove {path}")
        del self.sources[self.store, path]

    @rule(pets=st.lists(st.sampled_from(PETS), min_size=1, max_size=2))
    def chat(self, pets):
        self.type(text := " ".join(pets))
        self.said.append((self.store, text))

    @rule(pet=st.sampled_from(PETS))
    def forget(self, pet):
        self.type(f"/forget {pet.upper()}")
        self.said = [(store, text) for store, text in self.said if pet not in text]
        assert files_holding(self.folder / "home", pet) == []

    @rule(store=STORES)
    def switch(self, store):
        self.type(f"/ccs {store}")
        self.store = store

    @rule(line=st.sampled_from(["/new", "/reindex store wide", "/reindex memory wide", "/reindex words"]))
    def change_nothing(self, line):
        self.type(line)

    @rule(without_indexes=st.booleans())
    def reopen(self, without_indexes):
        self.close()
        for index in list(self.folder.rglob("index")) if without_indexes else ():
            shutil.rmtree(index)
        self.open()

    @invariant()
    def searches_find_exactly_what_is_there(self):
        self.type("/cc 50")
        for bird in BIRDS:
            found = sorted((one.source, one.text) for one in self.type(f"/search {bird}") if bird in one.text)
            held = (
                (path, text) for (store, path), texts in self.sources.items() for text in texts if store == self.store
            )
            assert found == sorted(one for one in held if bird in one[1])
        for pet in PETS:
            found = {one.text for one in self.type(f"/recall {pet}")} - {"Noted."}
            assert found <= {text for _, text in self.said}
            assert any(pet in text for text in found) == any(pet in text for _, text in self.said)

    @invariant()
    def the_memory_and_the_logs_hold_each_exchange_once(self):
        self.type(f"/export {self.folder / 'all.jsonl'}")
        lines = map(json.loads, (self.folder / "all.jsonl").read_text().splitlines())
        asked = sorted((line for line in lines if line.get("role") == "user"), key=lambda line: line["time"])
        assert [(line["store"], line["content"]) for line in asked] == self.said
        logs = "".join(path.read_text() for path in sorted(self.folder.glob("home/chat_logs/*.md")))
        assert [line[2:] for line in logs.splitlines() if line[:1] == ">"][::2] == [text for _, text in self.said]


def test_it_agrees_with_the_model():
    steps = settings(max_examples=15, stateful_step_count=25, deadline=None, derandomize=True, database=None)
    run_state_machine_as_test(Home, settings=settings(steps, suppress_health_check=list(HealthCheck)))
