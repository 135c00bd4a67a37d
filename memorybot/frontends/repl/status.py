"""The words of the status bar, fitted to the terminal's width."""

from prompt_toolkit.utils import get_cwidth

from memorybot.text import count, one_line
from memorybot.types import Preferences

_SHORT_NAME = 12


def status_line(store: str, model: str, preferences: Preferences, columns: int) -> str:
    """The store, the model, and what a turn sends. On a narrow terminal, whole parts give way, the usual ones first."""
    passages = count(preferences.passages, "passage") if preferences.passages else "documents off"
    recall = count(preferences.conversations, "past chat") if preferences.conversations else "recall off"
    window = "" if preferences.window else "window off"
    think = "thinking on" if preferences.think else ""
    short_store = one_line(store, _SHORT_NAME)
    changed = [passages * (not preferences.passages), recall * (not preferences.conversations), window, think]
    choices = [
        [store, model, passages, recall, window or "window on", think],
        [store, model, passages, recall, window, think],
        [short_store, one_line(model, _SHORT_NAME), passages, recall, window, think],
        [short_store, passages, recall, window, think],
        *([short_store, *changed[:kept]] for kept in range(len(changed), -1, -1)),
    ]
    lines = [" " + " | ".join(filter(None, parts)) for parts in choices]
    return next((line for line in lines if get_cwidth(line) <= columns), lines[-1])
