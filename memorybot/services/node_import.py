"""Importing from the Node.js memorybot: its stores, memory, prompt and settings."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.config import load_settings, read_env_file, save_settings
from memorybot.dialog import YES_OR_NO, Dialog
from memorybot.documents.names import usable_store_name
from memorybot.errors import SourceError
from memorybot.events import Events, Failure, Notice, Question, Result, as_notices
from memorybot.services.indexing import index_waiting
from memorybot.services.merging import merge_history
from memorybot.text import decode, short_name
from memorybot.types import OWNER, Fetched
from memorybot.workspace import Workspace

if TYPE_CHECKING:
    from memorybot.ingest.history.node import NodeFolder

_RETIRED_MODEL = re.compile(r"gpt-3\.5.*|gpt-4(-.*)?|gpt-5|text-davinci.*")


def import_node(workspace: Workspace, store: str, node: "NodeFolder", dialog: Dialog | None) -> Events:
    """Import each of its stores under its own name, and its memory as conversations of `store`."""
    from memorybot.ingest.history.node import read_memory, read_store

    corpora = []
    for name, path in node.stores().items():
        ingestion = workspace.ingestion(workspace.resolve_store(usable_store_name(name)))
        try:
            sources = read_store(path, ingestion.limits)
            in_docs = node.paths_in_docs(sources)
            for source, sections in sources.items():
                imported = Fetched(source, short_name(source), tuple(sections))
                yield from ingestion.add_imported(imported, in_docs.get(source, ""))
        except SourceError as error:
            yield Failure(error)
        yield Result(f"Store {ingestion.store.name}: {ingestion.report}.")
        corpora.append(ingestion.store.corpus)
    if memory := node.memory():
        try:
            yield from merge_history(
                workspace, store, read_memory(memory, node.root / "chat_logs", workspace.settings.limits)
            )
        except SourceError as error:
            yield Failure(error)
        corpora.append(workspace.memory.corpus)
    yield from index_waiting(workspace, corpora, dialog)


def import_copied_files(workspace: Workspace, store: str) -> Events:
    """Import a Node.js memorybot's db/ and memory/ that were copied into the home, once for each state of them."""
    settings = workspace.settings
    folders = [settings.stores_dir, *settings.stores_dir.glob("*/"), settings.memory_dir]
    sizes = {str(path): path.stat().st_size for folder in folders if (path := folder / "docstore.json").is_file()}
    seen = workspace.memory.settings.all(OWNER).get("node_files", {}) if sizes else {}
    if not (changed := [Path(path) for path, size in sizes.items() if seen.get(path) != size]):
        return
    from memorybot.ingest.history.node import NodeFolder

    yield Notice("This home holds files of the Node.js memorybot. Importing them; they stay as they are.")
    folder = NodeFolder(settings.home, settings.stores_dir, settings.memory_dir, only=changed)
    yield from as_notices(import_node(workspace, store, folder, None))
    workspace.memory.settings.set(OWNER, "node_files", sizes)


def offer_node_settings(workspace: Workspace, node: "NodeFolder", dialog: Dialog, then: Callable[[], Events]) -> Events:
    """Offer to copy its key, model and prompt. `then` follows, since the key decides which embedder is used."""
    settings = workspace.settings
    old, own = read_env_file(node.root), read_env_file(settings.home)
    if _RETIRED_MODEL.fullmatch(model := old.get("MODEL") or ""):
        yield Notice(f"Its .env has MODEL={model}, which OpenAI has retired. Leave MODEL out to use the default.")
    wanted = ["OPENAI_API_KEY"] if _RETIRED_MODEL.fullmatch(model) else ["OPENAI_API_KEY", "MODEL"]
    variables = {name: value for name in wanted if (value := old.get(name)) and not own.get(name)}
    prompt_file, target = node.prompt(), settings.home / "prompts" / "system.md"
    prompt = decode(prompt_file.read_bytes()) if prompt_file else ""

    def copy_variables() -> str:
        save_settings(settings.env_file, variables)
        workspace.use_settings(load_settings(settings.home))
        return f"Saved in {settings.env_file}."

    def copy_prompt() -> str:
        target.parent.mkdir(exist_ok=True)
        if target.exists():
            target.replace(target.with_suffix(".md.old"))
        target.write_text(prompt, encoding="utf-8")
        return f"Saved as {target}."

    offers = []
    if variables:
        offers.append((f"{' and '.join(variables)} from {node.root / '.env'} to {settings.env_file}", copy_variables))
    if prompt and not (target.is_file() and decode(target.read_bytes()) == prompt):
        offers.append((f"{prompt_file} to {target}", copy_prompt))
    yield from _offer(dialog, offers, then)


def _offer(dialog: Dialog, offers: list[tuple[str, Callable[[], str]]], then: Callable[[], Events]) -> Events:
    if not dialog.interactive:  # a key and a prompt are not taken over on an assumed yes
        yield from (Notice(f"You can copy {what}.") for what, _ in offers)
    if not dialog.interactive or not offers:
        yield from then()
        return
    (what, copy), *rest = offers

    def answered(match: re.Match[str]) -> Events:
        if match[1]:
            yield Result(copy())
        yield from _offer(dialog, rest, then)

    yield dialog.ask(Question(f"Copy {what}?", ("yes", "no")), YES_OR_NO, answered)
