"""A chatbot that remembers your documents and conversations, and shows its sources.

What this module exports is public. Everything else is free to move.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memorybot import errors, events
from memorybot.app import Memorybot
from memorybot.dialog import ContextMap
from memorybot.errors import MemorybotError

if TYPE_CHECKING:
    from memorybot.tables import MemoryStore, ScalarStore, VectorStore

__version__ = "0.1.0"
__all__ = ["ContextMap", "MemoryStore", "Memorybot", "MemorybotError", "ScalarStore", "VectorStore", "errors", "events"]


def __getattr__(name: str) -> Any:
    """The store API needs LangChain and SQLAlchemy, which the chat's prompt does not wait for."""
    if name not in ("MemoryStore", "ScalarStore", "VectorStore"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("memorybot.tables"), name)
