"""What a question says about who spoke, and when."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from memorybot.dates.periods import Period, periods_in
from memorybot.retrieval.query import Query
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Scope
from memorybot.storage.sql.timeline import Place, Timeline

# In standard deviations of a search's scores, like every score here.
_SPEAKER_BONUS = 4.0
_PERIOD_BONUS = 4.0
_TOLD_WITHIN = timedelta(days=7)  # people tell of a day in the days after it; those get half the bonus

# These two are guesses from English wording. So they only add messages, and change no score.
_ASKS_OF_TALK = re.compile(
    r"\b(we|I|you)\b( \w+)? (talk|discuss|chat|sp[eo]a?k|sa(y|id)|t[eo]l[ld]|ask|work|cover)|\bour (\w+ )?(conv|chat)",
    re.IGNORECASE,
)
_LATELY = re.compile(r"\b(earlier|recently|lately|just|(last|previous) (time|conv\w+|chat))\b|(last|before)\W*$", re.I)


@dataclass(frozen=True)
class QueryHints:
    query: Query  # without the speakers' names: in a message's text, a name is mostly the one spoken to
    speakers: frozenset[str]
    periods: Sequence[Period]  # the days that it names
    days_in_brief: Sequence[Period]  # each of their conversations is sent in brief
    days_in_full: Sequence[Period]  # any of their messages may be sent, even one that matches nothing
    asks_of_talk: bool  # as "What did we talk about?" does

    def bonus(self, place: Place) -> float:
        timing = (is_within(place, self.periods) + is_within(place, self.periods, _TOLD_WITHIN)) / 2
        return _SPEAKER_BONUS * (place.speaker in self.speakers) + _PERIOD_BONUS * timing


def is_within(place: Place, periods: Sequence[Period], after: timedelta = timedelta()) -> bool:
    if not periods:
        return False
    day = place.time.date()
    return any(first <= day and day - last <= after for first, last in periods)


def query_hints(query: Query, timeline: Timeline, scope: Scope, excluded: Collection[int]) -> QueryHints:
    text, known_speakers = query.message, timeline.speakers(scope.user)
    words = set(re.findall(r"\w+", text))
    # A name counts in any letter case, unless it is also a common word, as Will is.
    words |= {word.capitalize() for word in words if terms(word)} if known_speakers else set()
    named = {speaker: first for speaker in known_speakers if (first := speaker.split()[0].capitalize()) in words}
    if named:
        names = "|".join(map(re.escape, [*named, *named.values()]))
        query = query.without(re.compile(rf"\b({names})\b(['’]s)? ?", re.IGNORECASE))
    today, asks_of_talk = date.today(), bool(_ASKS_OF_TALK.search(text))
    days = periods = periods_in(text, today)
    if asks_of_talk and not periods and _LATELY.search(text) and (day := timeline.last_day(scope, excluded)):
        days = [(day, day)]
    # "Today" is in many a message that does not look back.
    in_full = [period for period in days if asks_of_talk or period[0] < today]
    return QueryHints(query, frozenset(named), periods, days, in_full, asks_of_talk)
