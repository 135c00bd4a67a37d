"""Answers of the small embedded model. It makes things up, so the user gets the passages that it was meant to read."""

from collections.abc import Sequence

from memorybot.memory.recall import Excerpt
from memorybot.storage.indexes.terms import terms
from memorybot.types import Passage


def best_passages(question: str, documents: Sequence[Passage], recalled: Sequence[Excerpt]) -> tuple[Passage, ...]:
    """The best passage of the documents and, if they match as well, the best of the user's own earlier words.

    Earlier answers are left out, since one may be this model's invention. The user's words never take the document's
    place, since they may be the same question in other words. Scores of the two searches are on different scales, so
    the question's keywords decide which comes first, and the scores only whether an equal match is added.
    """
    asked = set(terms(question))

    def shared(passage: Passage) -> int:
        return len(asked & set(terms(passage.text)))

    document = sorted(documents, key=lambda passage: -passage.score)[:1]
    said = [
        one.passage
        for one in recalled
        if one.place.role == "user"
        and one.passage.text.strip().casefold() != question.strip().casefold()
        and all((shared(one.passage), one.passage.score) > (shared(best), best.score) for best in document)
    ]
    best_said = sorted(said, key=lambda passage: -passage.score)[:1]
    return tuple(sorted([*document, *best_said], key=shared, reverse=True))
