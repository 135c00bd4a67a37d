"""The short slots of a prompt: what the bot knows, has done and has noted, as against what it retrieves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from memorybot.chat.fences import fenced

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
    """Each slot is lines of text, the one to keep longest first. Slots give way in the order of these fields."""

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

    def shrinking(self) -> Iterator["Slots"]:
        """Itself, and then less and less of it, down to nothing. A long list of facts gives way before all else."""
        rest = replace(self, facts=self.facts[:_MOST_LINES])
        yield rest
        for field, keep in (("facts", 3), *((field, 0) for field in self.__dataclass_fields__)):
            while len(lines := getattr(rest, field)) > keep:
                yield (rest := replace(rest, **{field: lines[:-1]}))
