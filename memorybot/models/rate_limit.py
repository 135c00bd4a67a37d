"""Keeps requests under the user's rate limits and the provider's, by waiting in view of the user."""

import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from memorybot.config import RateLimits
from memorybot.errors import ProviderBusyError, UsageError
from memorybot.events import Events, Notice
from memorybot.models.retry import LONGEST_WAIT_SECONDS, countdown
from memorybot.models.tokens import TokenCounter

MARGIN = 1.1  # a provider's tokeniser and chat template count a little more than tiktoken does
_MINUTE = 61  # a request reaches the provider a moment after it is booked here
_DAY = 24 * 3600
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}

Bookings = Sequence[tuple[float, int]]  # the time and tokens of each request, oldest first


class Ledger(Protocol):
    """The requests of every process on this home."""

    def reserve(self, key: str, now: float, tokens: int, within: float, wait_for: Callable[[Bookings], float]) -> float:
        """Book a request unless `wait_for`, given those `within` so many seconds, has it wait. Returns that wait."""


class RateLimiter:
    """The rate limiter of one model of one provider, since that is how providers count."""

    def __init__(
        self, key: str, limits: RateLimits, ledger: Callable[[], Ledger], counter: TokenCounter, largest_turn: int = 0
    ) -> None:
        self._key = key
        self._limits = limits
        self._ledger = ledger
        self._counter = counter
        self._next_turn = largest_turn  # a guess at its tokens
        self._providers_limit = 0
        self._remaining: dict[str, tuple[int, float]] = {}  # what the provider says is left, and until when

    def largest_prompt(self, answer_tokens: int) -> float:
        """The most tokens that a prompt can have and still pass the limit a minute."""
        limit = min(filter(None, [self._limits.tokens_per_minute, self._providers_limit]), default=math.inf)
        return (limit - answer_tokens - 1) / MARGIN

    def admit(self, texts: Sequence[str], answer_tokens: int = 0, *, is_upkeep: bool = False) -> Events:
        """Wait until the request may go. The answer's cap counts as spent, and upkeep leaves room for a turn."""
        limits = self._limits
        left = self._remaining.get("tokens", (math.inf, 0))[0]
        tokens = sum(len(text.encode()) + 4 for text in texts) + answer_tokens  # the most that it can be
        if limits.tokens_per_minute or limits.tokens_per_day or left < tokens + self._next_turn:
            self._counter.load(wait=1)
            tokens = math.ceil(MARGIN * sum(map(self._counter.count_message, texts))) + answer_tokens
        for name, limit in (("MINUTE", limits.tokens_per_minute), ("DAY", limits.tokens_per_day)):
            if 0 < limit < tokens:
                raise UsageError(f"A request of {tokens:,} tokens is over TOKENS_PER_{name} ({limit:,}).", "Raise it.")
        spare = self._next_turn if is_upkeep else 0
        while (seconds := self._providers_wait(tokens + spare) or self._book(tokens, spare)) > 0:
            if seconds > LONGEST_WAIT_SECONDS and not is_upkeep:
                yield Notice(f"TOKENS_PER_DAY ({limits.tokens_per_day:,}) is used up. Ctrl-C stops the wait.")
            yield from countdown("Staying under the rate limit.", seconds)
        if not is_upkeep:
            self._next_turn = tokens + tokens // 4

    def observe(self, headers: Mapping[str, str]) -> None:
        with suppress(KeyError, ValueError):
            self._providers_limit = max(0, int(headers["x-ratelimit-limit-tokens"]))
        for kind in ("tokens", "requests"):
            with suppress(KeyError, ValueError):
                parts = re.findall(r"([\d.]+)(ms|s|m|h|$)", headers[f"x-ratelimit-reset-{kind}"])
                reset = sum(float(number) * _SECONDS[unit or "s"] for number, unit in parts)
                self._remaining[kind] = int(headers[f"x-ratelimit-remaining-{kind}"]), time.time() + reset

    def _providers_wait(self, tokens: int) -> float:
        needed = {"tokens": tokens, "requests": 1}
        ends = [until for kind, (left, until) in dict(self._remaining).items() if left < needed[kind]]
        if (seconds := max(ends, default=0) - time.time()) > LONGEST_WAIT_SECONDS:
            raise ProviderBusyError(
                "The provider says that its allowance is used up.", f"Try again in {seconds / 60:.0f} minutes.", seconds
            )
        return max(seconds, 0)

    def _book(self, tokens: int, spare: int) -> float:
        limits, now = self._limits, time.time()
        if limits == RateLimits():
            return 0

        def wait_for(booked: Bookings) -> float:
            requests = [(when, 1) for when, _ in booked]
            ends = (
                _free_at(booked, tokens + spare, limits.tokens_per_minute, _MINUTE),
                _free_at(requests, 2 if spare else 1, limits.requests_per_minute, _MINUTE),
                _free_at(booked, tokens + spare, limits.tokens_per_day, _DAY),
            )
            return max(ends) - now

        return self._ledger().reserve(self._key, now, tokens, _DAY if limits.tokens_per_day else _MINUTE, wait_for)


def _free_at(booked: Bookings, needed: int, limit: int, window: float) -> float:
    """When enough of the bookings will have left a sliding window. That satisfies a fixed one and a bucket too."""
    used = min(needed, limit)
    for when, amount in reversed(booked) if limit else ():
        used += amount
        if used > limit:
            return when + window
    return 0
