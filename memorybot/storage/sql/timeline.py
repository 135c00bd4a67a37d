"""Queries on the metadata of messages: conversation, position, speaker and time."""

from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, bindparam, case, func, or_, select

from memorybot.storage.protocols import Scope
from memorybot.storage.sql.database import Database, in_batches
from memorybot.storage.sql.schema import conversations, messages, passages
from memorybot.types import ConversationOrigin, Role

_GREETING_CHARACTERS = 20  # a message as short as this says nothing of its conversation's subject

_PLACES = (
    select(*messages.c["id", "conversation_id", "position", "role", "speaker", "store"], conversations.c.name)
    .add_columns(messages.c.time, *conversations.c["program", "project"], messages.c.sort_time)
    .join(conversations, conversations.c.id == messages.c.conversation_id)
    .where(messages.c.id.in_(bindparam("ids", expanding=True)), messages.c.status != "replaced")
)
_FIRST_PASSAGES = select(passages.c.id).join(
    messages, and_(passages.c.parent_id == messages.c.id, passages.c.position == 0)
)
_centre = messages.alias()
_AROUND = _FIRST_PASSAGES.join(_centre, _centre.c.conversation_id == messages.c.conversation_id).where(
    _centre.c.id.in_(bindparam("ids", expanding=True)),
    messages.c.position.between(_centre.c.position - bindparam("reach"), _centre.c.position + bindparam("reach")),
)
_NEXT_SPEAKER = select(func.min(messages.c.speaker)).where(
    messages.c.user == bindparam("user"), messages.c.speaker > bindparam("after")
)


class Place(NamedTuple):
    """A message's metadata: where it is in which conversation, who said it and when."""

    message_id: int
    conversation_id: int
    position: int
    role: Role
    speaker: str
    store: str
    conversation_name: str
    iso_time: str
    program: str
    project: str
    sort_time: float | None = None

    @property
    def origin(self) -> ConversationOrigin:
        return ConversationOrigin(self.program, self.project)

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.iso_time)

    @property
    def order(self) -> float:
        """When it was said, for sorting, as for a Message."""
        return self.sort_time or self.time.timestamp()


class Timeline:
    """Finds messages by their position, date or speaker, for recall."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def metadata(self, message_ids: Collection[int]) -> dict[int, Place]:
        with self._database.read() as connection:
            rows = [
                row for ids in in_batches(list(message_ids)) for row in connection.execute(_PLACES, {"ids": ids}).all()
            ]
        return {place.message_id: place for place in map(Place._make, rows)}

    def around(self, message_ids: Sequence[int], reach: int) -> list[int]:
        """The first passage of each message up to `reach` before or after one of these."""
        with self._database.read() as connection:
            return list(connection.scalars(_AROUND, {"ids": message_ids, "reach": reach}))

    def during(self, periods: Sequence[tuple[date, date]], scope: Scope, limit: int) -> list[int]:
        """The first passage of the newest messages in each period, by their own local date."""
        visible = _FIRST_PASSAGES.where(_visible(scope))
        newest = visible.order_by(messages.c.time.desc()).limit(limit)
        found: list[int] = []
        with self._database.read() as connection:
            for period in periods:
                found += connection.scalars(newest.where(_within(period)))
        return found

    def openings(
        self, periods: Sequence[tuple[date, date]], scope: Scope, excluded: Collection[int], limit: int
    ) -> list[int]:
        """For each conversation of the periods, the newest first, the passage with which the user opens it there."""
        says_something = and_(messages.c.role == "user", func.length(messages.c.text) > _GREETING_CHARACTERS)
        opening = func.coalesce(func.min(case((says_something, messages.c.id))), func.min(messages.c.id))
        query = (
            select(opening)
            .where(_visible(scope), or_(*map(_within, periods)))
            .where(messages.c.status != "replaced", messages.c.id.not_in(excluded))
            .group_by(messages.c.conversation_id)
            .order_by(func.max(messages.c.time).desc())
        )
        with self._database.read() as connection:
            ids = connection.scalars(query.limit(limit)).all()
            firsts = _FIRST_PASSAGES.add_columns(messages.c.id.label("message"))
            rows = (connection.execute(firsts.where(messages.c.id.in_(batch))) for batch in in_batches(ids))
            passage_of = {row.message: row.id for batch in rows for row in batch}
        return [passage_of[id] for id in ids if id in passage_of]

    def last_day(self, scope: Scope, excluded: Collection[int]) -> date | None:
        """The day of the newest visible message that is not excluded."""
        times = select(*messages.c["time", "sort_time"]).where(_visible(scope), messages.c.id.not_in(excluded)).limit(1)
        by_date = times.where(messages.c.sort_time.is_(None)).order_by(messages.c.time.desc())
        with self._database.read() as connection:
            rows = list(connection.execute(by_date))
            misdated = times.where(messages.c.sort_time.is_not(None), messages.c.time > (rows[0].time if rows else ""))
            rows += connection.execute(misdated.order_by(messages.c.sort_time.desc()))
        said = [(datetime.fromisoformat(row.time), row.sort_time) for row in rows]
        return max(said, key=lambda one: one[1] or one[0].timestamp())[0].date() if said else None

    def speakers(self, user: str) -> list[str]:
        """The names of a user's speakers. It takes one index step a name, where DISTINCT would read every message."""
        names = [""]
        with self._database.read() as connection:
            while name := connection.scalar(_NEXT_SPEAKER, {"user": user, "after": names[-1]}):
                names.append(name)
        return [name for name in names if name.strip()]


def _within(period: tuple[date, date]) -> ColumnElement[bool]:
    first, last = period
    after = min(last, date.max - timedelta(1)) + timedelta(1)
    return and_(messages.c.time >= str(first), messages.c.time < str(after))


def _visible(scope: Scope) -> ColumnElement[bool]:
    return and_(messages.c.user == scope.user, messages.c.store.not_in(scope.hidden_stores))
