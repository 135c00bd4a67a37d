"""Tracks the path of headings while a document is read."""

from memorybot.text import one_line

_LONGEST_HEADING = 120


class Outline:
    """The headings above the current point of a document, outermost first."""

    def __init__(self) -> None:
        self._by_level: dict[int, str] = {}

    def enter(self, level: int, heading: str) -> None:
        """Start a heading, which ends those at its level and below."""
        self._by_level = {above: text for above, text in self._by_level.items() if above < level}
        if heading.strip():
            self._by_level[level] = one_line(heading, _LONGEST_HEADING)

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(self._by_level.values())
