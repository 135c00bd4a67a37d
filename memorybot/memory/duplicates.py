"""Keeps a question that was asked again and again, or one long answer, from crowding out the rest of a recall."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from memorybot.retrieval.diversity import is_copy, overlap, shingles
from memorybot.storage.protocols import Keywords
from memorybot.storage.sql.passages import StoredPassage
from memorybot.storage.sql.timeline import Place

_QUESTIONS_CHECKED = 3  # one that could crowd out its answer is among the very best
_PIECES_PER_MESSAGE = 3

Exchange = tuple[int, int]  # a conversation, and the position of a question in it


class Candidate(NamedTuple):
    passage: StoredPassage
    place: Place
    score: float
    own_score: float  # how well it matches by itself, whichever side said it
    is_relevant: bool

    @property
    def is_answer(self) -> bool:
        """Whether a model wrote it. In an imported chat between people, the second side has a name."""
        return self.place.role == "assistant" and not self.place.speaker

    @property
    def exchange(self) -> Exchange:
        return self.place.conversation_id, self.place.position - (self.place.role == "assistant")


def without_repeats(ranked: Sequence[Candidate], keywords: Keywords, *, keep_another: bool) -> list[Candidate]:
    """Drop the repeats of a question. Its best exchange stays and, with `keep_another`, the most different one."""
    questions, answers = (
        {one.exchange: one.passage.text for one in ranked if one.place.role == role and one.passage.position == 0}
        for role in ("user", "assistant")
    )
    in_order = dict.fromkeys(one.exchange for one in ranked if one.is_relevant and one.exchange in questions)
    repeats: set[Exchange] = set()
    seen: set[Exchange] = set()
    for best in islice((one for one in in_order if one not in seen), _QUESTIONS_CHECKED):
        again = [one for one in in_order if one != best and is_copy(questions[one], questions[best], keywords)]
        seen.update(again)
        answered = [one for one in again if one in answers]
        if keep_another and answered and best in answers:
            usual = shingles(answers[best])
            again.remove(min(answered, key=lambda one: (overlap(usual, shingles(answers[one])), one)))
        repeats.update(again)

    kept = []
    pieces: Counter[int] = Counter()
    for one in ranked:
        pieces[one.place.message_id] += 1
        is_statement = one.place.role == "user" and "?" not in one.passage.text  # it may be a correction
        if (one.exchange not in repeats or is_statement) and pieces[one.place.message_id] <= _PIECES_PER_MESSAGE:
            kept.append(one)
    return kept
