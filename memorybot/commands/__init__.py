"""The slash commands. Importing a module registers its commands, in the order that help lists them."""

from importlib import import_module

for _module in ("documents", "stores", "conversation", "lookup", "setup", "general"):
    import_module(f"{__name__}.{_module}")
