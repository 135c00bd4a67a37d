"""Choosing the chat model: for this run, or saved in the home's .env."""

import os
from dataclasses import replace

from memorybot.config import PROVIDERS, load_settings, save_settings
from memorybot.errors import MemorybotError, UsageError
from memorybot.events import Failure, Notice, Progress, Result, Steps, finish
from memorybot.models.endpoints import KEY_VARIABLES, find_endpoint
from memorybot.models.ollama import installed_models
from memorybot.models.protocols import ChatModel
from memorybot.types import ChatMessage
from memorybot.workspace import Workspace

_CHECK_TOKENS = 16
# Known by name, since a model's own name can have a colon too, as llama3:8b does.
_LANGCHAIN = (
    "anthropic azure_openai bedrock cohere deepseek fireworks google_genai google_vertexai mistralai together xai"
)
_PREFIXES = {*PROVIDERS, *_LANGCHAIN.split()}


def switch_model(workspace: Workspace, name: str) -> None:
    """Use another chat model until the program ends: a name, PROVIDER:NAME, a provider alone, or a GGUF file."""
    provider, _, rest = name.partition(":")
    provider, name = (provider.lower(), rest) if provider.lower() in _PREFIXES else (workspace.settings.provider, name)
    is_file = name.lower().endswith(".gguf")
    changes = {"PROVIDER": "local", "LOCAL_MODEL": name} if is_file else {"PROVIDER": provider, "LOCAL_MODEL": ""}
    settings = load_settings(workspace.settings.home, {**workspace.settings.values, **changes, "MODEL": name})
    if settings.local_model and not settings.local_model.is_file():
        raise UsageError(f"There is no file {settings.local_model}.", "Give the whole path of a GGUF file.")
    if name and not is_file and (settings.model != name or len(name.split()) > 1):
        raise UsageError(f"{provider} has no model {name}.", "Name a model like groq:openai/gpt-oss-20b.")
    workspace.use_settings(settings)


def borrow_model(workspace: Workspace, usual: Workspace, name: str) -> None:
    """Give a second opening of a home the usual one's settings, with another chat model."""
    workspace.use_settings(usual.settings)
    switch_model(workspace, name)
    if workspace.settings.provider not in ("local", "ollama"):  # with those, no text leaves the machine
        # A new store keeps its first embedder, so a passing model must not choose that.
        workspace.use_settings(replace(workspace.settings, embedding_model=usual.models.preferred_embedder))


def connect_provider(workspace: Workspace, provider: str, key: str = "", model: str = "") -> Steps[bool]:
    """Try a provider and its key, and save both if it answers. Returns whether it did."""
    from memorybot.models.providers import Models

    old = workspace.settings
    changes = {"PROVIDER": provider} | ({KEY_VARIABLES[provider]: key} if key else {})
    if provider != old.provider and "MODEL" in old.values:
        changes["MODEL"] = ""  # it was another provider's
    settings = load_settings(old.home, changes)
    if provider == "ollama" and not model and "MODEL" not in settings.values:  # it may not have our default
        model = next(iter(installed_models(find_endpoint(settings, provider)) or ()), "")
    if model:
        changes["MODEL"] = model
        settings = load_settings(old.home, changes)
    if provider != "local":
        yield Progress(f"Checking {provider}")
        try:
            check_chat_model(Models(settings, None, lambda: workspace.memory.usage, workspace.tokens).chat)
        except MemorybotError as error:
            yield Failure(type(error)(error.message, f"Nothing was saved. {error.hint}"))
            return False
    save_settings(settings.env_file, changes)
    workspace.use_settings(settings)
    yield Result(f"Now using {settings.model} ({provider}). Saved in {settings.env_file}.")
    if shadowing := [name for name, value in changes.items() if os.environ.get(name, "").strip() not in ("", value)]:
        yield Notice(f"At the next start, the environment's {' and '.join(shadowing)} will win over .env: unset that.")
    return True


def check_chat_model(model: ChatModel) -> None:
    """Send one tiny request, which proves the address, the key, the quota and the model's name."""
    finish(model.stream([ChatMessage("user", "Reply with OK.")], _CHECK_TOKENS))
