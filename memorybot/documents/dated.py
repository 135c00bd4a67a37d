"""Finds the notes of the days that a question names: by their file names, front matter and headings."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import cached_property

from memorybot.dates.days import days_in, period_keywords
from memorybot.dates.periods import Period, periods_in
from memorybot.documents.catalog import SourceName
from memorybot.retrieval.corpus import Corpus
from memorybot.retrieval.fusion import Hit
from memorybot.retrieval.search import Search
from memorybot.storage.protocols import Scope

# What a dated passage gains, in standard deviations. The longer the period, the less it says about which note is meant.
_DAY_BONUS, _MONTH_BONUS, _YEAR_BONUS = 5.0, 4.0, 1.5
_LEADING = 3  # passages of a named day stand first, whatever their words
_OTHER_READINGS = 0.6  # of the bonus, for 3 March of the years before the last that has such a note
_MOST_PASSAGES = 2_000  # with a date in their keywords that are weighed
_DATED_FOLDERS = re.compile(r"(?<=/)\d{4}[-/]\d\d?/\d\d?(?!\d)")


class NamedDays:
    """The days in a catalog's names. They are worked out from these, so that a renamed note has its new date."""

    def __init__(self, sources: Iterable[SourceName]) -> None:
        self._sources = sources

    def within(self, period: Period) -> list[int]:
        return [source for day, source in self._days if period[0] <= day <= period[1]]

    @cached_property
    def _days(self) -> list[tuple[date, int]]:
        return [(day, source.id) for source in self._sources for day in _days_of(source.key.replace("\\", "/"))]


def include_dated(corpus: Corpus, names: NamedDays, search: Search, pool: int) -> dict[int, float]:
    """Make candidates of the best passages of the period that the message names, and return what each gains."""
    today, query = date.today(), search.query
    bonuses: dict[int, float] = {}
    for period in sorted(periods_in(query.message, today), key=lambda one: (one[0] > today, abs(today - one[0]))):
        keywords = dict.fromkeys(period_keywords(period), 1.0)
        ids = corpus.candidates(keywords, None, Scope(), _MOST_PASSAGES)
        ids.update(corpus.record.ids_of(sources) if (sources := names.within(period)) else ())
        days = (period[1] - period[0]).days + 1
        bonus = _DAY_BONUS if days == 1 else _MONTH_BONUS if days <= 31 else _YEAR_BONUS
        if len(ids) > pool:
            search.include(corpus.candidates(query.keywords, search.vector, Scope(among=ids), pool))
        else:
            search.include(ids)
        bonuses = dict.fromkeys(ids, bonus * (_OTHER_READINGS if bonuses else 1)) | bonuses
    return bonuses


def with_dated_first(hits: Sequence[Hit], bonuses: dict[int, float]) -> list[Hit]:
    """Count the dated passages as relevant, whatever their words. Those of a single day come first."""
    if not bonuses:
        return list(hits)
    marked = [hit._replace(is_relevant=True) if hit.passage.id in bonuses else hit for hit in hits]
    leading = [hit.passage.id for hit in marked if bonuses.get(hit.passage.id) == _DAY_BONUS][:_LEADING]
    first = [hit._replace(score=marked[0].score) for hit in marked if hit.passage.id in leading]
    return [*first, *(hit for hit in marked if hit.passage.id not in leading)]


def _days_of(path: str) -> Collection[date]:
    """The date in a file's name, or else in folders such as 2026/03/03."""
    folders = _DATED_FOLDERS.search(path)
    return days_in(path.rpartition("/")[2]) or (days_in(folders[0]) if folders else [])
