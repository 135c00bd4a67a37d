"""Slows a crawl down, or ends it, when the site says that it is asked too often."""

import math
import time

from memorybot.errors import SourceError
from memorybot.ingest.web import Reply
from memorybot.text import count

FIRST_PAUSE_SECONDS = 1.0  # doubled with each attempt, where the site names no time
_LONGEST_PAUSE_SECONDS = 60
_ATTEMPTS = 4
_HINT = "Try again later."


class Throttle:
    """What a site's refusals have asked of one crawl."""

    def __init__(self) -> None:
        self.is_slowed = False
        self.has_stopped = False
        self._resume_at = 0.0
        self._was_last_refused = False

    @property
    def seconds_left(self) -> float:
        return max(self._resume_at - time.monotonic(), 0)

    def note(self, reply: Reply, attempt: int = 1) -> None:
        """Take in a reply. A refusal holds back every request, not only its own."""
        if reply.is_busy:
            self.is_slowed = True
            pause = FIRST_PAUSE_SECONDS * 2 ** (attempt - 1) if reply.retry_after is None else reply.retry_after
            if pause > _LONGEST_PAUSE_SECONDS:
                self.has_stopped = True
            else:
                self._resume_at = max(self._resume_at, reply.received + pause)

    def should_retry(self, reply: Reply, attempt: int) -> bool:
        """Whether to send a request again. Raises SourceError for a refusal that is final."""
        self.note(reply, attempt)
        if not reply.is_busy:
            self._was_last_refused = False
            return False
        answered = f"The server answered {reply.status_text}"
        if (seconds := reply.retry_after or 0) > _LONGEST_PAUSE_SECONDS:
            wait = count(math.ceil(seconds / 60), "minute")
            raise SourceError(f"{answered} and asks for a wait of {wait}, so the crawl stopped.", _HINT)
        if self.has_stopped:
            raise SourceError(f"{answered}.", _HINT)
        if attempt < _ATTEMPTS:
            return True
        # One page may have a limit of its own. Two in a row mean the site.
        self.has_stopped, self._was_last_refused = self._was_last_refused, True
        raise SourceError(f"{answered} again and again{', so the crawl stopped' * self.has_stopped}.", _HINT)
