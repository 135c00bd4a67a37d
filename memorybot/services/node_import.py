"""Offers to copy a Node.js memorybot's prompt and settings."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from memorybot.chat.state import YES_OR_NO, ChatState
from memorybot.config import load_settings, read_env_file, save_settings
from memorybot.events import Events, Notice, Question, Result
from memorybot.text import decode

if TYPE_CHECKING:
    from memorybot.ingest.history.node import NodeFolder

_RETIRED_MODEL = re.compile(r"gpt-3\.5.*|gpt-4(-.*)?|gpt-5|text-davinci.*")


def offer_node_settings(state: ChatState, node: "NodeFolder", then: Callable[[], Events]) -> Events:
    """The settings come before the import, since the key among them decides which embedder it uses."""
    settings = state.workspace.settings
    old, own = read_env_file(node.root), read_env_file(settings.home)
    if _RETIRED_MODEL.fullmatch(model := old.get("MODEL") or ""):
        yield Notice(f"Its .env has MODEL={model}, which OpenAI has retired. Leave MODEL out to use the default.")
    wanted = ["OPENAI_API_KEY"] if _RETIRED_MODEL.fullmatch(model) else ["OPENAI_API_KEY", "MODEL"]
    variables = {name: value for name in wanted if (value := old.get(name)) and not own.get(name)}
    prompt_file, target = node.prompt(), settings.home / "prompts" / "system.md"
    prompt = decode(prompt_file.read_bytes()) if prompt_file else ""

    def copy_variables() -> str:
        save_settings(settings.env_file, variables)
        state.workspace.use(load_settings(settings.home))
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
    yield from _offer(state, offers, then)


def _offer(state: ChatState, offers: list[tuple[str, Callable[[], str]]], then: Callable[[], Events]) -> Events:
    if not state.interactive:  # a key and a prompt are not taken over on an assumed yes
        yield from (Notice(f"You can copy {what}.") for what, _ in offers)
    if not state.interactive or not offers:
        yield from then()
        return
    (what, copy), *rest = offers

    def answered(match: re.Match[str]) -> Events:
        if match[1]:
            yield Result(copy())
        yield from _offer(state, rest, then)

    yield state.ask(Question(f"Copy {what}?", ("yes", "no")), YES_OR_NO, answered)
