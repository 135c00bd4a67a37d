"""Ranks a passage by its page too, and keeps one page from filling a turn's slots."""

from collections.abc import Callable, Sequence

import numpy as np

from memorybot.retrieval.fusion import Hit, standardised
from memorybot.storage.protocols import Vectors
from memorybot.storage.sql.passages import PassageRecord, StoredPassage

_WEIGHT = 1.25
_REACH = 8  # passages on either side; a page seldom has more
_REPEAT_PENALTY = 4.0  # in standard deviations: a page's second passage has to stand out to come before other pages

IsOnPage = Callable[[StoredPassage], bool]


def page_bonuses(record: PassageRecord, hits: Sequence[Hit], vector: Vectors, is_on_page: IsOnPage) -> dict[int, float]:
    """What each hit gains, by its id, if its page's passages are on average closer to the query than others'.

    A page that is on the subject throughout beats one that mentions it, and a table's rows gain from its title.
    No hit loses, since the one wanted passage may stand on a page about other things. A hit without a page
    stands for itself, and the pages are lifted by what averaging costs them, so that no format is favoured.
    """
    embedded = {hit.passage.id: hit.passage.vector for hit in hits if hit.passage.vector}
    on_pages = [hit.passage.id for hit in hits if hit.passage.vector and is_on_page(hit.passage)]
    if not (on_pages and (pages := record.vectors_beside(on_pages, _REACH, _page_of))):
        return {}
    similarities = _similarities(list(embedded.values()), vector)
    paged = [id in pages for id in embedded]
    groups = [pages[id] for id in embedded if id in pages]
    sizes = np.array([len(group) for group in groups])
    each = _similarities([one for group in groups for one in group], vector)
    means = np.add.reduceat(each, sizes.cumsum() - sizes) / sizes
    similarities[paged] = means + (similarities[paged] - means).mean()
    return dict(zip(embedded, (_WEIGHT * standardised(similarities).clip(0)).tolist(), strict=True))


def spread_over_pages(hits: Sequence[Hit], is_on_page: IsOnPage) -> list[Hit]:
    """The hits, best first, after all but the best of each page have lost some score."""
    seen: set[tuple[int, str]] = set()
    spread = []
    for hit in hits:
        page = hit.passage.parent_id, _page_of(hit.passage.location)
        is_repeat = page in seen and is_on_page(hit.passage)
        spread.append(hit._replace(score=round(hit.score - _REPEAT_PENALTY, 4)) if is_repeat else hit)
        seen.add(page)
    return sorted(spread, key=lambda hit: -hit.score)


def _page_of(location: str) -> str:
    """A location without the headings before its page."""
    return location.rpartition(", page ")[2].removeprefix("page ")


def _similarities(vectors: Sequence[bytes], vector: Vectors) -> Vectors:
    return np.asarray(np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1) @ vector, np.float32)
