"""Answers of the small embedded model. It makes things up, so the user gets the passages that it was meant to read."""

from collections.abc import Sequence

from memorybot.memory.recall import Excerpt
from memorybot.types import Passage


def best_passages(question: str, documents: Sequence[Passage], recalled: Sequence[Excerpt]) -> tuple[Passage, ...]:
    """The best passage of the documents, after the best of the user's own earlier words if those match better.

    Earlier answers are left out, since one may be this model's invention. The user's words never take the document's
    place, since they may be the same question in other words.
    """
    document = sorted(documents, key=lambda passage: -passage.score)[:1]
    said = [
        one.passage
        for one in recalled
        if one.place.role == "user"
        and one.passage.text.strip().casefold() != question.strip().casefold()
        and all(one.passage.score > passage.score for passage in document)
    ]
    return (*sorted(said, key=lambda passage: -passage.score)[:1], *document)
