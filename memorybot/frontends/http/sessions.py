"""The service's users: a session each, whose messages run in order while other users' run beside them."""

import math
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from memorybot.app import Memorybot
from memorybot.session import Session

_SESSIONS = 10_000  # past it, the longest idle is dropped; that user loses only a waiting dialog
_THREADS = 128

Job = Callable[[Session], None]


class RateLimitError(Exception):
    def __init__(self, limit: int, retry_after: float) -> None:
        self.seconds = math.ceil(retry_after)
        super().__init__(f"This user sent over {limit} messages in a minute. Wait {self.seconds} s.")


@dataclass
class _Caller:
    session: Session
    arrivals: deque[float] = field(default_factory=deque)  # those of the last minute
    jobs: deque[Job] = field(default_factory=deque)  # the first is running


class UserSessions:
    def __init__(self, bot: Memorybot, per_minute: int, lookups: bool) -> None:
        self._lookups = lookups
        self._per_minute = per_minute
        self._bot = bot
        self._callers: OrderedDict[str, _Caller] = OrderedDict()
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_THREADS)

    def submit(self, user: str, job: Job) -> None:
        now = time.monotonic()
        with self._lock:
            caller = self._callers[user] = self._callers.get(user) or _Caller(
                self._bot.session(user, lookups=self._lookups)
            )
            self._callers.move_to_end(user)
            while caller.arrivals and caller.arrivals[0] <= now - 60:
                caller.arrivals.popleft()
            if len(caller.arrivals) >= self._per_minute:
                raise RateLimitError(self._per_minute, caller.arrivals[0] + 60 - now)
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
