"""The short slots of a prompt: facts, standing instructions, the summary, notes, the thought and recent actions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from memorybot.chat.fences import fenced
from memorybot.text import count, one_line, some_of

SLOT_NAMES = {
    "actions": "recent actions",
    "summary": "summary",
    "notes": "notes",
    "instructions": "standing instructions",
    "facts": "facts",
    "thought": "thought",
}
_MOST_LINES = 60


@dataclass(frozen=True)
class Slots:
    """The lines of each slot, the most important first. A tight budget empties the slots in this order."""

    notes: tuple[str, ...] = ()
    summary: tuple[str, ...] = ()
    thought: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    instructions: tuple[str, ...] = ()

    @property
    def is_only_instructions(self) -> bool:
        return self == Slots(instructions=self.instructions)

    def text(self, *fields: str) -> str:
        parts = (fenced(SLOT_NAMES[field].replace(" ", "_"), getattr(self, field), "\n") for field in fields)
        return "\n\n".join(filter(None, parts))

    def notice_of_instructions(self, sent: int) -> str:
        """What to tell the user if only the first `sent` instructions fit."""
        if not (left_out := [f'"{one_line(line, 40)}"' for line in self.instructions[sent:]]):
            return ""
        return (
            f"Not sent, for lack of room: {count(len(left_out), 'standing instruction')} of {len(self.instructions)}"
            f" ({some_of(left_out)}). Shorten or delete some in /facts, or raise MAX_PROMPT_TOKENS."
        )

    def shrinking(self) -> Iterator["Slots"]:
        """Yield ever smaller versions, down to empty slots. A long list of facts is cut before anything else."""
        rest = replace(self, facts=self.facts[:_MOST_LINES])
        yield rest
        for field, keep in (("facts", 3), *((field, 0) for field in self.__dataclass_fields__)):
            while len(lines := getattr(rest, field)) > keep:
                yield (rest := replace(rest, **{field: lines[:-1]}))
