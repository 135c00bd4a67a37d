"""The slash commands. Importing a module registers its commands."""

from importlib import import_module

from memorybot.commands.registry import MODULES

for _module in MODULES:
    import_module(f"{__name__}.{_module}")
