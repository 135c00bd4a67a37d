"""Tab completion in a shell: the scripts, and what is offered beside the commands and options that click knows of."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
)

from memorybot.config import PROVIDERS, find_home, load_settings
from memorybot.errors import MemorybotError
from memorybot.services import completions

Items = list[CompletionItem[str]]

_MOST_NAMES = 1_000


class _OwnScript(ShellComplete):
    """Our script in place of click's, which mishandles a name with a space or a comma, and --option=value."""

    def source(self) -> str:
        return _script(self.name)


@add_completion_class
class _Bash(_OwnScript, BashComplete): ...


@add_completion_class
class _Zsh(_OwnScript, ZshComplete): ...


@add_completion_class
class _Fish(_OwnScript, FishComplete): ...


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script for Tab completion. Load it in the shell's start-up file:

    \b
    bash  eval "$(memorybot completion bash)"
    zsh   eval "$(memorybot completion zsh)"
    fish  memorybot completion fish | source
    """
    print(_script(shell), end="")


def complete_files(context: click.Context, _: click.Parameter, typed: str) -> Items:
    return [CompletionItem(typed, type="file")]


def complete_folders(context: click.Context, _: click.Parameter, typed: str) -> Items:
    return [CompletionItem(typed, type="dir")]


def complete_models(context: click.Context, parameter: click.Parameter, typed: str) -> Items:
    """The providers, or else files, for a GGUF model."""
    return _beginning_with(typed, PROVIDERS) or complete_files(context, parameter, typed)


def complete_stores(context: click.Context, _: click.Parameter, typed: str) -> Items:
    with suppress(MemorybotError, OSError):  # the command itself will say so
        return _beginning_with(typed, completions.store_names(load_settings(find_home(_given(context, "home")))))
    return []


def complete_sources(context: click.Context, parameter: click.Parameter, typed: str) -> Items:
    """The names of the store's sources, or else files, since a path means a source too."""
    names: list[str] = []
    with suppress(MemorybotError, OSError):
        names = completions.source_names(load_settings(find_home(_given(context, "home"))), _given(context, "store"))
    return _beginning_with(typed, names) or complete_files(context, parameter, typed)


def _given(context: click.Context, option: str) -> str | None:
    """A global option, from after the command or before it."""
    value: str | None = getattr(context.obj, option) or context.find_root().params[option]
    return value


def _beginning_with(typed: str, names: Iterable[str]) -> Items:
    start = typed.casefold()
    fitting = sorted(name for name in names if name.casefold().startswith(start) and name.isprintable())
    # The last one stays, or the shell would fill in a beginning that only the first ones share.
    return [CompletionItem(name) for name in fitting[:-1][: _MOST_NAMES - 1] + fitting[-1:]]


def _script(shell: str) -> str:
    return (Path(__file__).with_name("scripts") / f"completion.{shell}").read_text(encoding="utf-8")
