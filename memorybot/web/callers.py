"""The service's users: a session each, whose messages run in order while other users' run beside them."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from memorybot.app import Memorybot
from memorybot.session import Session

MESSAGES_PER_MINUTE = 120
_SESSIONS = 10_000  # past it, the longest idle is dropped; that user loses only a waiting dialog
_THREADS = 128

Job = Callable[[Session], None]


class TooFastError(Exception):
    def __init__(self, retry_after: float) -> None:
        self.retry_after = retry_after


@dataclass
class _Caller:
    session: Session
    arrivals: deque[float] = field(default_factory=lambda: deque(maxlen=MESSAGES_PER_MINUTE))
    jobs: deque[Job] = field(default_factory=deque)  # the first is running


class Callers:
    def __init__(self, bot: Memorybot) -> None:
        self._bot = bot
        self._callers: OrderedDict[str, _Caller] = OrderedDict()
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_THREADS)

    def submit(self, user: str, job: Job) -> None:
        now = time.monotonic()
        with self._lock:
            caller = self._callers[user] = self._callers.get(user) or _Caller(self._bot.session(user))
            self._callers.move_to_end(user)
            if len(caller.arrivals) == MESSAGES_PER_MINUTE and (wait := caller.arrivals[0] + 60 - now) > 0:
                raise TooFastError(wait)
            caller.arrivals.append(now)
            caller.jobs.append(job)
            if len(caller.jobs) == 1:
                self._threads.submit(self._run_first, caller)
            if len(self._callers) > _SESSIONS:
                idle = next((name for name, one in self._callers.items() if not one.jobs), None)
                if idle is not None:
                    self._callers.pop(idle).session.close()

    def _run_first(self, caller: _Caller) -> None:
        try:
            caller.jobs[0](caller.session)
        finally:
            with self._lock:
                caller.jobs.popleft()
                if caller.jobs:
                    self._threads.submit(self._run_first, caller)
