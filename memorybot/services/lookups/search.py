"""The lookup `search`: the best passages for a query, or every place that holds a phrase."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import Annotated

from memorybot.documents.catalog import SourceName
from memorybot.documents.document import location_of, own_text, parse_location
from memorybot.documents.reading import tokens_of
from memorybot.errors import UsageError
from memorybot.events import Steps
from memorybot.retrieval.phrase import Phrase
from memorybot.retrieval.query import Query
from memorybot.services.lookups.context import LookupContext, LookupResult, sentences
from memorybot.storage.sql.passages import StoredPassage
from memorybot.text import count, one_line, some_of
from memorybot.types import Passage

_MOST_SKIPPED = 100  # of the passages that the turn already has


def search(
    context: LookupContext,
    query: Annotated[str, "Words that the passage would hold"],
    source: Annotated[str, "Only this file, folder or pattern"] = "",
    exact: Annotated[bool, "The query is a phrase: list every source that holds it, with counts"] = False,
) -> Steps[LookupResult]:
    """Search the user's documents for the best passages."""
    if not query.strip():
        raise UsageError("The query is empty.", "Give words to search for.")
    sources = context.library.catalog.select(source) if source else None
    where = "the documents" if sources is None else sources[0].name if len(sources) == 1 else source
    yield from context.announce(f'Searching {where} for {"the phrase " * exact}"{query}"')
    return (yield from (_exact if exact else _ranked)(context, query, sources))


def _ranked(context: LookupContext, text: str, sources: Sequence[SourceName] | None) -> Steps[LookupResult]:
    spans = [(one.number, one.passage) for one in context.seen if one.passage.kind == "document"]
    skipped = min(_MOST_SKIPPED, sum(len(_positions(passage)) for _, passage in spans))
    found = yield from context.library.search(Query(text, is_request=True), context.limit + skipped + 1, sources)
    new: list[Passage] = []
    repeated: list[str] = []
    for passage in found:
        if number := next((number for number, sent in spans if _covers(sent, passage)), 0):
            repeated += [f"[{number}]"] * (len(new) < context.limit)
        else:
            new.append(passage)
    shown = new[: context.limit]
    if sum(tokens_of(one, lambda text: len(text.encode())) for one in shown) > context.room:  # at most a token a byte
        shown = context.fitting(shown, lambda passage: tokens_of(passage, context.count))
    return LookupResult(
        passages=tuple(shown),
        after=sentences(
            not found and "Nothing matches.",
            repeated and f"Matches that you have already: {some_of(list(dict.fromkeys(repeated)), 10)}.",
            len(new) > len(shown) and "There are more matches than these, so do not count from them.",
        ),
    )


def _positions(passage: Passage) -> range:
    return range(passage.positions[0], passage.positions[1] + 1) if passage.positions else range(0)


def _covers(sent: Passage, passage: Passage) -> bool:
    is_within = sent.source == passage.source and _positions(passage).start in _positions(sent)
    own = own_text(passage.text, parse_location(passage.location, ""))
    return is_within and own in sent.text  # a read may have taken only some of its lines


def _exact(context: LookupContext, text: str, sources: Sequence[SourceName] | None) -> Steps[LookupResult]:
    library, phrase = context.library, Phrase(text)
    by_source: dict[SourceName, list[StoredPassage]] = defaultdict(list)
    times: Counter[SourceName] = Counter()
    for passage in (yield from library.holding(phrase, sources)):
        if found := phrase.count(own_text(passage.text, location_of(passage))):
            by_source[source := library.catalog.by_id[passage.parent_id]].append(passage)
            times[source] += found
    quoted = f'"{one_line(text, 80)}"'
    if not times:
        return LookupResult(
            f"No source holds {quoted} as whole words within one passage. A shorter phrase may be found."
        )
    ranking = sorted(times, key=lambda source: (-times[source], source.name))
    counts = context.fitting(
        (f"{one.name}: {times[one]:,}" for one in ranking), lambda line: context.count(line) + 1, 0.6
    )
    lines = [f"{quoted} occurs {count(times.total(), 'time')} in {count(len(times), 'source')}:", *counts]
    if len(counts) < len(ranking):
        lines.append(f"and {len(ranking) - len(counts):,} more, which a folder or pattern as source lists")

    # Each source's first passage comes before any one's second.
    in_turn = zip_longest(*(sorted(by_source[one], key=lambda passage: passage.position) for one in ranking))
    first = islice(filter(None, chain.from_iterable(in_turn)), context.limit)
    passages = (library.document(library.catalog.by_id[one.parent_id]).as_passage(one) for one in first)
    left = 1 - context.count(before := "\n".join(lines)) / max(context.room, 1)
    shown = context.fitting(passages, lambda passage: tokens_of(passage, context.count), left)
    total = sum(map(len, by_source.values()))
    more = f"These are {len(shown):,} of the {total:,} passages that hold it. The counts above cover them all."
    return LookupResult(before, tuple(shown), after=more if len(shown) < total else "")
