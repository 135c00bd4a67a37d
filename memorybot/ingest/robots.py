"""Checks addresses against a site's robots.txt, with protego."""

import re

from protego import Protego

AGENT = "memorybot"

_AGENT_LINE = re.compile(r"\s*user(?:-|\s*)agent(?:\s*:|\s)\s*([^\s/#]*)", re.IGNORECASE)


class Robots:
    """The rules that a robots.txt sets for memorybot. With no text, everything is allowed."""

    def __init__(self, text: str = "") -> None:
        self._rules = Protego.parse("\n".join(map(_normalize_agent, text.splitlines())))

    def allows(self, path_and_query: str) -> bool:
        """Whether the path may be fetched. The longest rule that matches decides, and Allow wins a tie."""
        # Without a host before it, the start of a path such as //a/b would be taken for one.
        return self._rules.can_fetch(f"http://host{path_and_query}", AGENT)


def _normalize_agent(line: str) -> str:
    """Reduce a User-agent line to one of three names: memorybot, * or other.

    protego would miss `memorybot/1.0` and take `memory` for us. It also copies each rule for each agent of its
    group, so that a small file with thousands of both would take gigabytes.
    """
    if not (match := _AGENT_LINE.match(line)):
        return line
    agent = match[1].lower()
    return f"User-agent: {agent if agent in (AGENT, '*') else 'other'}"
