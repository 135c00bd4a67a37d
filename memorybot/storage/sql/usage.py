"""What was sent to models: recent requests for the rate limiter, and each day's tokens for /usage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from sqlalchemy import and_, select

from memorybot.storage.sql.database import Database
from memorybot.storage.sql.schema import bookings, usage
from memorybot.types import Usage


@dataclass(frozen=True)
class UsageTotal:
    """A day's requests and tokens for one purpose."""

    purpose: str
    requests: int
    prompt_tokens: int
    completion_tokens: int


class UsageRecord:
    """Counts requests and tokens, for all processes that share the memory."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def reserve(
        self, key: str, now: float, tokens: int, within: float, wait_for: Callable[[Sequence[tuple[float, int]]], float]
    ) -> float:
        """Reserve a request if `wait_for` the recent ones gives no wait. Returns the seconds to wait."""
        of_key = bookings.c.key == key
        with self._database.write() as connection:
            connection.execute(bookings.delete().where(of_key, bookings.c.time < now - within))
            # A clock that was set back must not turn into a long wait.
            connection.execute(bookings.update().where(of_key, bookings.c.time > now + 1).values(time=now))
            rows = connection.execute(select(*bookings.c["time", "tokens"]).where(of_key).order_by(bookings.c.time))
            if (wait := wait_for([(row.time, row.tokens) for row in rows])) <= 0:
                connection.execute(bookings.insert().values(key=key, time=now, tokens=tokens))
        return wait

    def add(self, user: str, purpose: str, used: Usage) -> None:
        key = {"user": user, "day": str(date.today()), "purpose": purpose}
        amounts = {"requests": 1, "prompt_tokens": used.prompt_tokens, "completion_tokens": used.completion_tokens}
        this = and_(*(usage.c[name] == value for name, value in key.items()))
        with self._database.write() as connection:
            more = {name: usage.c[name] + amount for name, amount in amounts.items()}
            if not connection.execute(usage.update().where(this).values(more)).rowcount:
                connection.execute(usage.insert().values(**key, **amounts))

    def today(self, user: str) -> list[UsageTotal]:
        columns = select(*usage.c["purpose", "requests", "prompt_tokens", "completion_tokens"]).order_by("purpose")
        with self._database.read() as connection:
            rows = connection.execute(columns.where(usage.c.user == user, usage.c.day == str(date.today())))
            return [UsageTotal(*row) for row in rows]
