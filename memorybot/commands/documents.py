"""Commands that put sources into the current store, and look after them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memorybot.chat.state import ChatState
from memorybot.commands.registry import command, split_arguments
from memorybot.events import Events, Failure, Notice, Result

if TYPE_CHECKING:
    from memorybot.library.intake import Intake


@command("/add-docs", "/docs", takes="PATH...", completes="path")
def add_docs(state: ChatState, argument: str) -> Events:
    """Add files, folders or patterns: absolute, or relative to docs/, then to the current folder."""
    bases = [state.workspace.settings.docs_dir, Path.cwd()]
    is_one_path = any(os.path.exists(base / os.path.expanduser(argument)) for base in bases)
    yield from add_sources(state.intake(), [argument] if is_one_path else split_arguments(argument), bases)


def add_sources(intake: "Intake", names: Sequence[str], bases: Sequence[Path]) -> Events:
    yield from intake.add_paths(names, bases)
    yield from intake.finish()
    yield Result(f"Store {intake.store.name}: {intake.report}.")


def open_store(state: ChatState) -> Events:
    """What happens whenever a store comes into use. Its failures do not fail the user's own request."""
    from memorybot.library.sync import sync

    yield from state.create_store()
    intake = state.intake()
    for event in sync(intake, state.workspace.library, state.workspace.settings.default_store, outside_docs=False):
        yield Notice(str(event.error)) if isinstance(event, Failure) else event
    report = intake.report
    if report.added or report.updated or report.removed:
        yield Notice(f"Store {intake.store.name}, from docs/: {report}.")
