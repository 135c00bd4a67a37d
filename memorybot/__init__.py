"""A chatbot that remembers your documents and conversations, and shows its sources.

What this module exports is public. Everything else is free to move.
"""

from memorybot import errors, events
from memorybot.app import Memorybot
from memorybot.dialog import ContextMap
from memorybot.errors import MemorybotError

__version__ = "0.1.0"
__all__ = ["ContextMap", "Memorybot", "MemorybotError", "errors", "events"]
