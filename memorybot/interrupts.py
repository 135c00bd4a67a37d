"""A Ctrl-C handler that defers KeyboardInterrupt while library code that is not safe to interrupt is running.

It uses `sys.settrace`, the only hook on Python 3.11 that can raise at the next call of our own code. The hook is set
only from a deferred Ctrl-C until that call. Sending the signal again from a timer needs no hook, but mostly lands in
the library again, so that a short command can finish before it is stopped. tests/test_library_internals.py checks
that the hook works, and that each library is still recognised.
"""

import sys
from traceback import walk_stack
from types import FrameType

# An exception at an arbitrary point in these can leak a lock or a transaction, or leave a module half imported.
_FRAGILE = {"contextlib", "filelock", "importlib", "sqlalchemy"}


def interrupt_when_safe(_signal: int, frame: FrameType | None) -> None:
    """Handle SIGINT: raise KeyboardInterrupt now, or at our next function call if a fragile library is running.

    A second Ctrl-C raises at once, since the library may be waiting for another program's lock.
    """
    if sys.gettrace() is not _interrupt_own_code and frame and _is_fragile(frame):
        sys.settrace(_interrupt_own_code)
        return
    sys.settrace(None)
    raise KeyboardInterrupt


def is_interrupt_deferred() -> bool:
    """Whether a Ctrl-C waits for a library to return. Code of ours that the library calls should then give up."""
    return sys.gettrace() is _interrupt_own_code


def _interrupt_own_code(frame: FrameType, _event: str, _value: object) -> None:
    """The trace function: raise on entering one of our functions. Python removes a trace function that raises."""
    if _package(frame) == "memorybot" and frame.f_globals is not globals() and not _is_fragile(frame):
        raise KeyboardInterrupt


def _is_fragile(frame: FrameType) -> bool:
    """Whether the frame, or any of its callers, belongs to a library that must not be interrupted."""
    return any(_package(caller) in _FRAGILE for caller, _ in walk_stack(frame))


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
