"""/setup: connect a provider."""

import os

from memorybot.chat.state import ChatState
from memorybot.commands.registry import command
from memorybot.config import PROVIDERS, load_settings, save_settings
from memorybot.errors import MemorybotError, UsageError
from memorybot.events import Event, Events, Failure, Notice, Progress, Question, Result, finish
from memorybot.models.endpoints import KEY_VARIABLES
from memorybot.models.protocols import ChatModel
from memorybot.types import ChatMessage

_CHECK_TOKENS = 16


@command("/setup", takes="[PROVIDER]")
def setup(state: ChatState, argument: str) -> Events:
    """Connect a provider. It asks for the key without showing it, checks it, and saves it in the home's .env."""
    if not argument:
        question = Question("Which provider?", tuple(PROVIDERS))
        yield state.ask(question, "|".join(PROVIDERS), lambda match: _provider_chosen(state, match[0].lower()))
    elif argument.lower() in PROVIDERS:
        yield from _provider_chosen(state, argument.lower())
    else:  # not quoted back, as it may be a key
        raise UsageError(f"/setup takes one of {', '.join(PROVIDERS)}.", "It asks for the key itself.")


def greet(model: ChatModel) -> None:
    """One tiny request proves the address, the key, the quota and the model's name."""
    finish(model.stream([ChatMessage("user", "Reply with OK.")], _CHECK_TOKENS))


def _provider_chosen(state: ChatState, provider: str) -> list[Event] | Events:
    return [_ask_for_key(state, provider)] if provider in KEY_VARIABLES else _connect(state, provider, {})


def _ask_for_key(state: ChatState, provider: str) -> Question:
    def is_key(text: str) -> str | None:
        return text if text and text.lower() not in PROVIDERS else None  # a provider's name goes back a step

    question = Question(f"Paste your {provider} API key, or press Enter to stop. It will not be shown.", secret=True)
    return state.ask(question, is_key, lambda key: _connect(state, provider, {KEY_VARIABLES[provider]: key}))


def _connect(state: ChatState, provider: str, key: dict[str, str]) -> Events:
    from memorybot.models.providers import Models

    workspace, old = state.workspace, state.workspace.settings
    changes = {"PROVIDER": provider, **key}
    if provider != old.provider and "MODEL" in old.values:
        changes["MODEL"] = ""  # it was another provider's
    settings = load_settings(old.home, changes)
    if provider != "local":
        yield Progress(f"Checking {provider}")
        try:
            greet(Models(settings, None, lambda: workspace.memory.usage, workspace.tokens).chat)
        except MemorybotError as error:
            yield Failure(type(error)(error.message, f"Nothing was saved. {error.hint}"))
            if key and state.interactive:  # the next paste is likely a key again, so keep it secret
                yield _ask_for_key(state, provider)
            return
    save_settings(settings.env_file, changes)
    workspace.use(settings)
    yield Result(f"Now using {settings.model} ({provider}). Saved in {settings.env_file}.")
    if shadowing := [name for name, value in changes.items() if os.environ.get(name, "").strip() not in ("", value)]:
        yield Notice(f"At the next start, the environment's {' and '.join(shadowing)} will win over .env: unset that.")
