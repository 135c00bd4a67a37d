"""What the formats share: messages, conversations, blocks of text and trees of edits."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from memorybot.ingest.history.times import parse_time
from memorybot.text import one_line, storable
from memorybot.types import ConversationOrigin, Message, Role, Thread

# What reading a record of an unexpected form raises. The formats have no schema to check it against.
FORM_ERRORS = (LookupError, TypeError, ValueError, AttributeError, OverflowError, OSError)

_LONGEST_ORIGIN = 1_000


def message(role: Role, text: str, time: object) -> Message:
    """An imported message, dated in local time."""
    return Message(role, storable(text).strip(), parse_time(time).astimezone(), origin="import")


def revised(old: Message, text: str) -> Message:
    """The message with another text. It keeps the old one, by which an earlier import of it is known."""
    return old if text == old.text else replace(old, text=text, earlier_texts=(*old.earlier_texts, old.text))


def origin(program: object, project: object = "") -> ConversationOrigin:
    """An origin from a file's fields, which may hold anything."""
    fields = (storable(field[:_LONGEST_ORIGIN]) if isinstance(field, str) else "" for field in (program, project))
    return ConversationOrigin(*map(one_line, fields))


def thread(name: str, messages: Iterable[Message], held_in: ConversationOrigin, *, may_be_fork: bool = False) -> Thread:
    """A conversation of those messages that have any text."""
    return Thread(storable(name), tuple(one for one in messages if one.text), origin=held_in, may_be_fork=may_be_fork)


def text_blocks(content: Any) -> list[str]:
    """The texts of a content that is a string, or a list of typed blocks."""
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content or () if block.get("type") in ("text", "Text", "output_text")]


def kept_branch(parents: Mapping[Any, Any], times: Mapping[Any, Any], leaf: object = None) -> list[Any]:
    """The ids from the root to `leaf` or, if that is unknown, to the newest leaf. The rest are edits and retries."""
    if leaf not in parents:
        inner = set(parents.values())
        leaf = max((id for id in reversed(list(parents)) if id not in inner), key=times.__getitem__, default=None)
    unvisited, branch = dict(parents), []
    while leaf in unvisited:
        branch.append(leaf)
        leaf = unvisited.pop(leaf)  # popped, so that a loop of parents ends
    return branch[::-1]
