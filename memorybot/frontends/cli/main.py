"""The process of the `memorybot` command: its streams, its signals and its exit status."""

import gc
import os
import signal
import sys
from typing import NoReturn

from memorybot.errors import MemorybotError, UsageError, describe_os_error
from memorybot.frontends.cli.run import Run
from memorybot.interrupts import interrupt_when_safe
from memorybot.models.sdk_types import defer_sdk_types


def main() -> NoReturn:
    # Imports make hundreds of thousands of lasting objects, and collecting among them is time lost.
    gc.set_threshold(200_000)
    # Our products of matrices are small, and numpy's threads would spin on the cores that a search needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    defer_sdk_types()
    for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8"), (sys.stderr, "utf-8")):
        if stream and not stream.isatty():
            stream.reconfigure(encoding=encoding, errors="replace")  # type: ignore[union-attr]
    # As an exception, a closed terminal or a kill lets a turn record the answer so far.
    for name in {"SIGHUP", "SIGTERM"} & set(dir(signal)):
        if signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:  # nohup ignores one
            signal.signal(getattr(signal, name), lambda *_: sys.exit())
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a shell's & ignores it
        signal.signal(signal.SIGINT, interrupt_when_safe)
    run = Run()
    status = _exit_status(run)
    if run.bot:
        run.bot.close(wait=False)
    # Everything is saved. A normal exit would wait for background work, and unload libraries for a while.
    os._exit(status)


def _exit_status(run: Run) -> int:
    try:
        try:
            status = _dispatch(run)
        finally:
            if run.renderer:
                run.renderer.settle()
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # a reader such as head has had enough
        return 1
    except SystemExit as stop:  # click's after Tab completion, or a signal's, which has no code
        return 0 if stop.code == 0 else 1
    except Exception as error:
        from memorybot.events import Failure
        from memorybot.frontends.rendering.plain import PlainRenderer, print_traceback
        from memorybot.frontends.rendering.wording import unexpected

        if run.debug:
            print_traceback(error)
        known = describe_os_error(error) if isinstance(error, OSError) else error
        PlainRenderer().show(Failure(known if isinstance(known, MemorybotError) else unexpected(error)))
        return 2 if isinstance(error, UsageError) else 1
    return status or int(bool(run.renderer and run.renderer.has_failed))


def _dispatch(run: Run) -> int:
    """Run what the command line asks for. With nothing to parse, the prompt does not wait for the parser's import."""
    if len(sys.argv) == 1 and "_MEMORYBOT_COMPLETE" not in os.environ:
        run.open_chat()
        return 0
    from memorybot.frontends.cli.subcommands import parse_and_run

    return parse_and_run(run)
