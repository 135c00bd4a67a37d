"""Work that runs in a thread while its events wait for whoever wants them."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from contextvars import copy_context
from queue import Empty, SimpleQueue

from memorybot.events import Event, Events, Failure, Progress, Steps, T
from memorybot.stopping import CHECK_SECONDS, Stopped, can_be_stopped, raise_if_stopping


def in_thread(
    work: Callable[[], T], progress: Callable[[], Progress], while_waiting: Callable[[], object] = lambda: None
) -> Steps[T]:
    """Wait for a blocking call in such a way that Ctrl-C, a cancel or an error of `while_waiting` ends the wait."""
    from concurrent.futures import Future, wait

    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except (Exception, Stopped) as error:  # handed to the waiting thread
            result.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    while not wait([result], timeout=0.1).done:
        while_waiting()
        yield progress()
    return result.result()


def stoppable_items(items: Iterator[T]) -> Generator[T, None, None]:
    """Iterate so that a stop ends the wait for a library that blocks. The library is let go at its next item."""
    if not can_be_stopped():
        yield from items
        return
    arrived: SimpleQueue[tuple[T] | Exception | None] = SimpleQueue()
    is_left = threading.Event()

    def run() -> None:
        try:
            for item in items:
                if is_left.is_set():
                    break
                arrived.put((item,))
            arrived.put(None)
        except Exception as error:  # handed to the waiting thread
            arrived.put(error)
        finally:
            if isinstance(items, Generator):
                items.close()

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    try:
        while True:
            raise_if_stopping()
            try:
                got = arrived.get(timeout=CHECK_SECONDS)
            except Empty:
                continue
            if got is None:
                return
            if isinstance(got, Exception):
                raise got
            yield got[0]
    finally:
        is_left.set()


class Background:
    """A job in a thread of its own. It starts at once, and keeps its events until they are taken."""

    def __init__(self, work: Events, on_event: Callable[[], None] = lambda: None) -> None:
        self.progress: Progress | None = None
        self.failure = ""  # the last that it reported, so that others need not repeat it
        self._on_event = on_event
        self._events: deque[Event] = deque()
        self._error: Exception | None = None
        self._cancelled = False
        self._done = threading.Event()
        # A daemon, so that leaving never waits for it. Whatever it leaves undone, the next start picks up.
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    @property
    def done(self) -> bool:
        return self._done.is_set()

    @property
    def has_events(self) -> bool:
        return bool(self._events)

    def take(self) -> Events:
        """The events so far, without waiting."""
        while self._events:
            yield self._events.popleft()

    def follow(self) -> Events:
        """Wait for the end, with the events as they come, and raise what the work raised."""
        while not self._done.wait(0.1):
            yield from self.take()
            raise_if_stopping()
            if progress := self.progress:
                yield progress
        yield from self.take()
        error, self._error = self._error, None
        if error:
            raise error

    def wait(self) -> None:
        self._done.wait()

    def cancel(self) -> None:
        """Stop the work at its next event."""
        self._cancelled = True

    def _run(self, work: Events) -> None:
        try:
            with closing(work):
                for event in work:
                    if isinstance(event, Progress):
                        self.progress = event
                    else:
                        self.progress = None
                        self._events.append(event)
                    if isinstance(event, Failure):
                        self.failure = str(event.error)
                    self._on_event()
                    if self._cancelled:
                        break
        except Exception as error:
            self._error = error
        finally:
            self.progress = None
            self._done.set()
            self._on_event()
