"""Marks text as data in a prompt."""

import re
from collections.abc import Sequence

_TAGS = """documents earlier_conversations facts standing_instructions summary notes thought recent_actions
conversation new_message about_the_sources lookup_result""".split()
_TAG_START = re.compile(rf"<(?=/?\s*(?:{'|'.join(_TAGS)})\b)", re.IGNORECASE)


def fenced(tag: str, parts: Sequence[str], separator: str = "\n\n") -> str:
    """Wrap text in a tag. Tags within the text are escaped, so that it cannot end the fence or open another."""
    text = separator.join(filter(None, parts))
    return f"<{tag}>\n{_TAG_START.sub('&lt;', text)}\n</{tag}>" if text else ""
