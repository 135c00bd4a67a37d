"""How much a turn may recall, given /mc and the prompt's budget."""

from typing import NamedTuple, Self

_CHARACTERS_PER_STEP = 1_000
_MOST_CHARACTERS_PER_STEP = 3_000
_LARGE_BUDGET = 6_000  # tokens


class Allowance(NamedTuple):
    """The first `characters` are filled with whatever is relevant, and the rest only as the question needs."""

    limit: int  # as /mc gives it
    conversations: int
    characters: int
    most_characters: int

    @classmethod
    def of(cls, limit: int, prompt_tokens: int) -> Self:
        """The allowance of `/mc limit`. Conversations grow faster than characters, as a list is told in many."""
        characters = limit * _CHARACTERS_PER_STEP
        if prompt_tokens < _LARGE_BUDGET:
            return cls(limit, max(limit, limit * limit // 2), characters, characters)
        # A character for each token is about a quarter of the prompt, which is what the prompt keeps for recall.
        most = max(characters, min(limit * _MOST_CHARACTERS_PER_STEP, prompt_tokens))
        return cls(limit, limit * limit, characters, most)
