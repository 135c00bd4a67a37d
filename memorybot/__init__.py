"""A chatbot that remembers your documents and conversations, and shows its sources.

What this module exports is public. Everything else is free to move.
"""

from importlib import import_module

TYPE_CHECKING = False  # without importing typing
if TYPE_CHECKING:
    from memorybot import errors, events
    from memorybot.app import Memorybot
    from memorybot.dialog import ContextMap
    from memorybot.errors import MemorybotError
    from memorybot.store_api import MemoryStore, ScalarStore, VectorStore

__version__ = "0.1.0"
__all__ = ["ContextMap", "MemoryStore", "Memorybot", "MemorybotError", "ScalarStore", "VectorStore", "errors", "events"]

_MODULE_OF = {"Memorybot": "app", "ContextMap": "dialog", "MemorybotError": "errors"}


def __getattr__(name: str) -> object:
    """Each is imported when first asked for: the store API needs libraries that the prompt does not wait for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name.islower():
        return import_module(f"{__name__}.{name}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF.get(name, 'store_api')}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
