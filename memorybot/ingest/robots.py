"""The rules of a robots.txt. The standard library's parser knows neither wildcards nor that the longest rule wins."""

import re
from urllib.parse import unquote

AGENT = "memorybot"


class Robots:
    def __init__(self, text: str = "") -> None:
        groups: dict[str, list[tuple[str, bool]]] = {}
        agents: set[str] = set()
        in_rules = False
        for line in text.splitlines():
            name, _, value = line.partition("#")[0].partition(":")
            name, value = name.strip().lower(), value.strip()
            if name == "user-agent":
                agent = re.split(r"[/\s]", value.lower())[0]
                agents = (set() if in_rules else agents) | ({agent} & {AGENT, "*"})
                groups.setdefault(agent, [])
                in_rules = False
            elif name in ("allow", "disallow"):
                in_rules = True
                for agent in agents if value else ():
                    groups[agent].append((value, name == "allow"))
        self._rules = groups.get(AGENT, groups.get("*", []))

    def allows(self, path_and_query: str) -> bool:
        """The longest rule that matches decides, and Allow wins a tie."""
        path = unquote(path_and_query)
        matching = [(len(pattern), allow) for pattern, allow in self._rules if _matches(pattern, path)]
        return max(matching, default=(0, True))[1]


def _matches(pattern: str, path: str) -> bool:
    """Not by a regular expression, in which a rule with many stars could take for ever."""
    first, *others = map(unquote, (pattern[:-1] if pattern.endswith("$") else pattern + "*").split("*"))
    if not others or not path.startswith(first):
        return path == first
    position = len(first)
    for part in others[:-1]:
        if (found := path.find(part, position)) < 0:
            return False
        position = found + len(part)
    return path[position:].endswith(others[-1])
