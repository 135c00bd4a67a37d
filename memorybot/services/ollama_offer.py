"""Offers an Ollama that runs on this machine in place of the small embedded model, once for each home."""

from contextlib import suppress

from memorybot.config import PROVIDERS
from memorybot.dialog import Dialog
from memorybot.errors import MemorybotError
from memorybot.events import Events, Notice
from memorybot.models.endpoints import Endpoint, find_endpoint, ollama_host
from memorybot.models.ollama import installed_models
from memorybot.services.providers import connect_provider
from memorybot.text import one_line
from memorybot.types import OWNER
from memorybot.workspace import Workspace

_ASKED = "asked about ollama"
_TOLD = "told of ollama"


class OllamaOffer:
    """`look` runs in the background, and `make` when the front end is idle, so that the question is seen first."""

    def __init__(self, workspace: Workspace, dialog: Dialog) -> None:
        self._workspace = workspace
        self._dialog = dialog
        self._models: list[str] | None = None

    @property
    def is_ready(self) -> bool:
        return self._models is not None and self._dialog.question is None

    def look(self) -> Events:
        """Look for Ollama, unless the user has chosen a model or has been asked. It sends nothing of theirs."""
        with suppress(MemorybotError):  # a wrong address or a damaged record is reported where it matters
            if self._is_wanted() and (endpoint := self._endpoint()):
                self._models = installed_models(endpoint)
        yield from ()

    def make(self) -> Events:
        """Ask. Where nobody can reply, or Ollama has no chat model yet, say once what to do, and keep the question."""
        if not self.is_ready:
            return
        models, self._models = self._models, None
        if not self._is_wanted():  # the user was quicker, with /setup or in another terminal
            return
        kept = self._workspace.memory.settings
        if models and self._dialog.interactive:
            kept.set(OWNER, _ASKED, True)
            yield from self._dialog.confirm(
                f"Ollama is running on this machine. Use its {one_line(models[0], 80)} instead of the small model?",
                lambda: self._accept(models[0]),
                "The small model stays, and this is not asked again. /setup ollama switches later.",
            )
        elif not kept.get(OWNER, _TOLD, False):
            kept.set(OWNER, _TOLD, True)
            pull = "" if models else f", but has no chat model. After `ollama pull {PROVIDERS['ollama'].model}`"
            then = ". " if models else ", "
            yield Notice(
                f"Ollama is running on this machine{pull}{then}/setup ollama uses it instead of the small model."
            )

    def _accept(self, model: str) -> Events:
        if not (yield from connect_provider(self._workspace, "ollama", model=model)):
            yield Notice("The small model stays. /setup ollama tries again.")

    def _is_wanted(self) -> bool:
        settings = self._workspace.settings
        is_fallback = settings.has_small_model and "PROVIDER" not in settings.values
        return is_fallback and not self._workspace.memory.settings.get(OWNER, _ASKED, False)

    def _endpoint(self) -> Endpoint | None:
        """Where to look. None if the settings put Ollama on another machine."""
        values = self._workspace.settings.values
        if "OLLAMA_BASE_URL" not in values and "OLLAMA_HOST" in values and not ollama_host(values["OLLAMA_HOST"]):
            return None
        endpoint = find_endpoint(self._workspace.settings, "ollama")
        return endpoint if endpoint.is_on_this_machine else None
