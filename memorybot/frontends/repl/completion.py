"""Tab completion of commands, store names, paths, and the names of sources after an @."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from memorybot.commands.registry import COMMANDS, lookup
from memorybot.errors import MemorybotError
from memorybot.workspace import Workspace

_LAST_ARGUMENT = re.compile(r'(?:"[^"]*"\s+|[^\s"]\S*\s+)*(.*)')
_MENTION = re.compile(r'(?<![\w@.])@("[^"\n]*|[^\s"]*)\Z')
_LONGEST_NAME = 500
_MOST_NAMES = 200


class CommandCompleter(Completer):
    def __init__(self, workspace: Workspace, source_names: Callable[[], Sequence[str]]) -> None:
        self._source_names = source_names
        self._workspace = workspace

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        if not text.startswith("/") or "\n" in text:
            if mention := _MENTION.search(text[-_LONGEST_NAME:]):
                yield from self._sources(mention[1])
            return
        name, space, argument = text.partition(" ")
        command = lookup(name)
        if not space:
            yield from _commands(name)
        elif command and command.completes == "command":
            yield from _commands(argument)
        elif command and command.completes == "source":
            yield from self._sources(argument.lstrip().removeprefix("@"))
        elif command and command.completes == "store":
            for store in self._store_names():
                if store.casefold().startswith(argument.casefold()):
                    yield Completion(store, -len(argument))
        elif command and command.completes == "path" and (last := _LAST_ARGUMENT.fullmatch(argument.lstrip())):
            yield from self._paths(last[1])

    def _sources(self, typed: str) -> Iterator[Completion]:
        """The names that begin with what was typed, or whose file's own name does."""
        start = typed.strip('"').casefold()
        fitting = (name for name in self._source_names() if f"/{start}" in f"/{name.casefold()}" and name.isprintable())
        for name in islice(fitting, _MOST_NAMES):
            yield Completion(f'"{name}"' if " " in name else name, -len(typed), display=name)

    def _store_names(self) -> list[str]:
        try:
            return self._workspace.store_names()
        except MemorybotError:  # the command itself will say so
            return []

    def _paths(self, typed: str) -> Iterator[Completion]:
        folder, start = os.path.split(typed.strip('"'))
        found: dict[str, bool] = {}
        for base in (self._workspace.settings.docs_dir, Path.cwd()):
            place = base / os.path.expanduser(folder)
            for name in sorted(os.listdir(place)) if os.path.isdir(place) and os.access(place, os.R_OK) else ():
                if name.startswith(start) and name.isprintable() and (start or not name.startswith(".")):
                    found.setdefault(name, os.path.isdir(place / name))
        for name, is_folder in found.items():
            shown = name + os.sep * is_folder
            path = os.path.join(folder, shown)
            yield Completion(f'"{path}"' if " " in path else path, -len(typed), display=shown)


def _commands(typed: str) -> Iterator[Completion]:
    for command in COMMANDS:
        if names := [name for name in command.names if name.startswith("/" + typed.lower().lstrip("/"))]:
            yield Completion(names[0], -len(typed), display_meta=command.brief)
