"""Keeps the order of what was said when the clock has been set back.

All that is on record was said before now. So what is dated later gets a `sort_time` just before now, in its own order.
Its date stays, since the clock may as well be wrong now as then.
"""

import json
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, Double, Row, Table, Text, bindparam, or_, select

from memorybot.storage.sql.database import Database
from memorybot.storage.sql.schema import conversations, facts, followed_histories, messages, settings
from memorybot.types import OWNER

Key = TypeVar("Key")

_STEP = 1e-6  # seconds, the finest that a time tells apart
_USER, _NOW = bindparam("user", type_=Text), bindparam("now", type_=Double)
_CHATS = select(*conversations.c["id", "updated"]).where(
    conversations.c.user == _USER, conversations.c.origin == "chat", conversations.c.updated > _NOW
)
_ENDS = select(*settings.c["key", "value"]).where(settings.c.user == _USER, settings.c.key.startswith("ended:"))


def _may_be_ahead(table: Table) -> ColumnElement[bool]:
    return or_(table.c.sort_time.is_(None), table.c.sort_time > _NOW)


# Times are text with an offset, so SQL can only narrow them down.
_MESSAGES = select(*messages.c["id", "time", "sort_time"]).where(_may_be_ahead(messages))
_LATER_MESSAGES = _MESSAGES.where(messages.c.user == _USER, messages.c.time > bindparam("local_time"))
_LATER_FACTS = select(*facts.c["id", "time", "sort_time"]).where(
    facts.c.user == _USER, facts.c.time > bindparam("day_before"), _may_be_ahead(facts)
)


class _Ahead(NamedTuple):
    """What is dated after `now`, by its id or key, each with its time in seconds."""

    now: float
    messages: dict[int, float]
    facts: dict[int, float]
    chats: dict[int, float]
    ends: dict[str, float]  # the marks that /new leaves

    def times(self) -> list[float]:
        return sorted({*self.messages.values(), *self.facts.values(), *self.chats.values(), *self.ends.values()})


def sort_before_now(database: Database, user: str) -> None:
    """Make all that a user has on record count as earlier than what they say next. It seldom has to write."""
    with database.read() as connection:
        if not _find_ahead(connection, user).times():
            return
    with database.write() as connection:
        ahead = _find_ahead(connection, user)
        new = {old: ahead.now - _STEP * steps for steps, old in enumerate(reversed(ahead.times()), 1)}
        for table, column, rows in (
            (messages, "sort_time", ahead.messages),
            (facts, "sort_time", ahead.facts),
            (conversations, "updated", ahead.chats),
        ):
            if values := [{"row": id, column: new[old]} for id, old in rows.items()]:
                connection.execute(table.update().where(table.c.id == bindparam("row")), values)
        for key, old in ahead.ends.items():
            connection.execute(settings.update().filter_by(user=user, key=key).values(value=json.dumps(new[old])))
        if user == OWNER:  # or a /reset by the wrong clock would keep new transcripts out
            erased_ahead = followed_histories.update().where(followed_histories.c.since > ahead.now)
            connection.execute(erased_ahead.values(since=ahead.now))


def _find_ahead(connection: Connection, user: str) -> _Ahead:
    start = time.time()
    given = {"user": user, "now": start, "local_time": datetime.fromtimestamp(start).isoformat()}
    given["day_before"] = datetime.fromtimestamp(start - 26 * 3600).isoformat()  # the widest gap between time zones
    chats = {row.id: row.updated for row in connection.execute(_CHATS, given)}
    said = list(connection.execute(_LATER_MESSAGES, given))
    for id in chats:  # these may have another offset, and so an earlier local time
        said += connection.execute(_MESSAGES.where(messages.c.conversation_id == id), given)
    told = connection.execute(_LATER_FACTS, given).all()
    ends = {row.key: json.loads(row.value) for row in connection.execute(_ENDS, given)}
    now = time.time()  # again, since another session may have written meanwhile
    return _Ahead(now, _after(now, _seconds(said)), _after(now, _seconds(told)), _after(now, chats), _after(now, ends))


def _seconds(rows: Iterable[Row[*tuple[Any, ...]]]) -> dict[int, float]:
    return {row.id: row.sort_time or datetime.fromisoformat(row.time).timestamp() for row in rows}


def _after(now: float, times: dict[Key, float]) -> dict[Key, float]:
    return {key: seconds for key, seconds in times.items() if seconds > now}
