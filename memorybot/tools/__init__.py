"""What the bot can do besides talk. A tool is one module with a `configure(settings)`, and its name here."""

from importlib import import_module

from memorybot.config import Settings
from memorybot.tools.steps import Tool

MODULES = ["calendar"]


def configured_tools(settings: Settings) -> list[Tool]:
    return [tool for name in MODULES if (tool := import_module(f"{__name__}.{name}").configure(settings))]
