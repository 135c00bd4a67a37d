"""What a question says about who spoke, and when."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta

from memorybot.memory.periods import Period, periods_in
from memorybot.retrieval.query import Query
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.timeline import Place, Timeline
from memorybot.types import Role

# In standard deviations of a search's scores, like every score here.
_SPEAKER_BONUS = 2.0
_PERIOD_BONUS = 3.0
_TOLD_WITHIN = timedelta(days=7)  # people tell of a day in the days after it; those get half the bonus

_ASKS_OF_ASSISTANT = re.compile(
    r"\bdid you\b|\byou (said|told|wrote|gave|suggested|recommended|mentioned)\b", re.IGNORECASE
)
_ASKS_OF_USER = re.compile(r"\bmy\b|\b(did|have|am|was) I\b|\bI (said|told|mentioned)\b", re.IGNORECASE)
_ASKS_OF_TALK = re.compile(
    r"\b(we|I|you)\b( \w+)? (talk|discuss|chat|sp[eo]a?k|sa(y|id)|t[eo]l[ld]|ask|work|cover)|\bour (\w+ )?(conv|chat)",
    re.IGNORECASE,
)
_LATELY = re.compile(r"\b(last time|earlier|before|recently|lately|just|last|previous)\b", re.IGNORECASE)


@dataclass(frozen=True)
class QueryHints:
    query: Query  # without the speakers' names: in a message's text, a name is mostly the one spoken to
    speakers: frozenset[str]
    role: Role | None
    periods: tuple[Period, ...]
    wants_the_talk: bool  # "What did we talk about yesterday?": all that was said then is relevant

    def in_period(self, place: Place, after: timedelta = timedelta()) -> bool:
        day = place.time.date()
        return any(first <= day and day - last <= after for first, last in self.periods)

    def bonus(self, place: Place) -> float:
        is_speaker = place.speaker in self.speakers if self.speakers else place.role == self.role
        timing = (self.in_period(place) + self.in_period(place, _TOLD_WITHIN)) / 2 if self.periods else 0
        return _SPEAKER_BONUS * is_speaker + _PERIOD_BONUS * timing * (1 + self.wants_the_talk)


def query_hints(query: Query, timeline: Timeline, scope: Scope, excluded: Collection[int]) -> QueryHints:
    text, known_speakers = query.message, timeline.speakers(scope.user)
    words = set(re.findall(r"\w+", text))
    # A name counts in any letter case, unless it is also a common word, as Will is.
    words |= {word.capitalize() for word in words if terms(word)} if known_speakers else set()
    named = {speaker: first for speaker in known_speakers if (first := speaker.split()[0].capitalize()) in words}
    if named:
        names = "|".join(map(re.escape, [*named, *named.values()]))
        query = query.without(re.compile(rf"\b({names})\b(['’]s)? ?", re.IGNORECASE))
    role: Role | None = (
        "assistant" if _ASKS_OF_ASSISTANT.search(text) else "user" if _ASKS_OF_USER.search(text) else None
    )
    periods = periods_in(text, date.today())
    asks_of_talk = bool(_ASKS_OF_TALK.search(text))
    if asks_of_talk and not periods and _LATELY.search(text) and (day := timeline.last_day(scope, excluded)):
        periods = [(day, day)]
    return QueryHints(query, frozenset(named), role, tuple(periods), asks_of_talk and bool(periods))
