"""Which sources a question is about, by their names or their openings, and how sure that is."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

from memorybot.documents.name_index import NameIndex, NameMatch
from memorybot.retrieval.corpus import Corpus
from memorybot.retrieval.preference import STRONG, SURE, Preference
from memorybot.retrieval.query import Query
from memorybot.retrieval.search import Search
from memorybot.storage.id_set import IdSet
from memorybot.storage.indexes.terms import terms
from memorybot.storage.protocols import Scope

_MOST_GROUPS = 4
_MOST_SOURCES = 50  # of a larger group, the newest stand for it
_NEGLIGIBLE = 0.02  # a weight: other sources use the words fifty times for each passage of the named
_LEAST_CANDIDATES = 5  # that a source needs before its opening is read


def preferences(corpus: Corpus, names: NameIndex, query: Query, search: Search) -> list[Preference]:
    """The sources to prefer, the surest first. Where no name is written out, abbreviations count, and then openings."""
    found = _by_name(corpus, names.matches(query.text))
    if not _has_sure(found):
        found += _by_name(corpus, [match for match in names.matches(query.text, may_guess=True) if match.is_guess])
    if not _has_sure(found):
        found += _by_opening(corpus, query, search)
    if _has_sure(found):  # then what many names share, such as another year, is part of the subject
        found = [one for one in found if len(one.sources) == 1 or one.weight >= SURE]
    return sorted(found, key=lambda one: -one.weight)


def _by_name(corpus: Corpus, matches: Sequence[NameMatch]) -> list[Preference]:
    """A name weighs by how seldom other sources use its words: "Acme" says more than "report"."""
    matches = matches[:_MOST_GROUPS]
    totals = corpus.count_holding([(), *(match.terms for match in matches)], Scope()) if matches else None
    if totals is None:
        return []
    groups = [sorted(match.sources)[-_MOST_SOURCES:] for match in matches]
    runs = corpus.record.id_runs({source for group in groups for source in group})
    found = []
    for match, group, total in zip(matches, groups, totals[1:], strict=True):
        passages = IdSet(run for source in group for run in runs.get(source, ()))
        size = len(passages) / len(group)
        if _log_odds(size, total - len(passages)) < _NEGLIGIBLE:
            continue
        (inside,) = corpus.count_holding([match.terms], Scope(among=passages)) or [0]
        weight = _log_odds(size, outside := total - inside)
        if match.is_guess and (outside > inside or weight < STRONG):
            continue  # it is a word in its own right, or too little to go by
        if weight < STRONG and inside == len(passages):  # the search has counted it already
            found.append(Preference(match.sources, passages, weight))
        else:
            idf = _log_odds(totals[0], len(passages) + outside - 1)
            found.append(Preference(match.sources, passages, weight, match.terms, idf))
    return found


def _by_opening(corpus: Corpus, query: Query, search: Search) -> list[Preference]:
    """The sources that open with a name in the question, and have far more than their share of that name."""
    frequent = Counter(passage.parent_id for passage in search.passages).most_common(_MOST_GROUPS)
    sources = [id for id, count in frequent if _LEAST_CANDIDATES <= count < len(search.passages)]
    # A word in lower case is likelier the subject of some passages than the identity of a source.
    names = set(terms(" ".join(word for word in query.text.split() if not word.islower()))) if sources else set()
    found = []
    for source, opening in corpus.record.openings(sources).items() if names else ():
        if not (groups := [[term] for term in names & _terms_of(opening)]):
            continue
        passages = corpus.record.ids_of([source])
        totals = corpus.count_holding([(), *groups], Scope())
        insides = corpus.count_holding(groups, Scope(among=passages))
        if totals and insides:
            by_chance = _log_odds(len(passages), totals[0] - len(passages))
            weights = {
                term: weight
                for (term,), inside, total in zip(groups, insides, totals[1:], strict=True)
                if (weight := _log_odds(inside, total - inside) - by_chance) >= STRONG
            }
            found += [Preference({source}, passages, max(weights.values()), weights.keys())] if weights else []
    return found


def _has_sure(found: Collection[Preference]) -> bool:
    return any(one.weight >= SURE for one in found)


def _log_odds(inside: float, outside: int) -> float:
    return math.log1p(inside / (max(outside, 0) + 1))


@lru_cache(256)
def _terms_of(opening: str) -> frozenset[str]:
    return frozenset(terms(opening))
