"""Keeps Ctrl-C out of code that cannot take it."""

import sys
from traceback import walk_stack
from types import FrameType

# An exception at any moment can leave these with a lock or a transaction that nothing releases, or half a module.
_FRAGILE = {"contextlib", "filelock", "importlib", "sqlalchemy"}


def interrupt_when_safe(_signal: int, frame: FrameType | None) -> None:
    """A handler for SIGINT. A second Ctrl-C does not wait, since the first may be behind another program's lock."""
    if sys.gettrace() is not _interrupt_own_code and frame and _is_fragile(frame):
        sys.settrace(_interrupt_own_code)
        return
    sys.settrace(None)
    raise KeyboardInterrupt


def _interrupt_own_code(frame: FrameType, _event: str, _value: object) -> None:
    """Python calls it as each function begins, until it has raised."""
    if _package(frame) == "memorybot" and frame.f_globals is not globals() and not _is_fragile(frame):
        raise KeyboardInterrupt


def _is_fragile(frame: FrameType) -> bool:
    return any(_package(caller) in _FRAGILE for caller, _ in walk_stack(frame))


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
