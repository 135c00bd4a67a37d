"""Reads and writes memorybot's own history format: JSON Lines, one message or fact a line."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from memorybot.errors import SourceError
from memorybot.ingest.history import chatgpt, common
from memorybot.ingest.history.times import parse_time
from memorybot.text import one_line, storable
from memorybot.types import Conversation, ConversationOrigin, Fact, Message, PrivateStore, Role, Status, Thread

_ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_NOT_CONVERSATION = ("system", "developer", "tool")
_STATUSES: dict[str, Status] = {"cut": "cut", "replaced": "replaced", "unanswered": "unanswered"}
_FORM = 'A line is {"conversation", "role", "content", "time"}, with the role user or assistant and an ISO time.'


def write(
    conversation: Conversation, message: Message, origin: ConversationOrigin | None = None, *, is_private: bool = False
) -> str:
    """Return a message as one line of the format."""
    line = {
        "conversation": conversation.name,
        "store": conversation.store,
        "role": message.role,
        "name": message.speaker or None,
        "content": message.text,
        "time": message.time.isoformat(),
        "sort_time": message.sort_time,
        "status": _STATUSES.get(message.status),
        "source_count": message.source_count or None,
        "origin": origin and (origin.program or None),
        "project": origin and (origin.project or None),
        "private": is_private or None,
    }
    return _as_line(line)


def write_fact(fact: Fact, *, is_private: bool = False) -> str:
    """Return a fact as one line of the format."""
    line = {
        "fact": fact.value,
        "subject": fact.subject,
        "store": fact.store,
        "time": fact.time.isoformat(),
        "sort_time": fact.sort_time,
        "instruction": fact.standing,
        "topics": fact.topics,
        "key": fact.key,
        "origin": fact.origin or None,
        "private": is_private or None,
    }
    return _as_line(line)


def read(lines: Iterable[str]) -> Iterator[Thread | Fact | PrivateStore | SourceError]:
    """Yield the private stores, the facts and an error for each bad line, and then the conversations."""
    threads: dict[tuple[str, str], list[Message]] = defaultdict(list)
    origins: dict[tuple[str, str], ConversationOrigin] = {}
    for number, line in enumerate(lines, 1):
        try:
            fields = _fields(line) if line.strip() else {}
            if str(fields.get("private")).strip().lower() in ("true", "1") and fields.get("store"):
                yield PrivateStore(_text(fields, "store"))
            if "fact" in fields and "role" not in fields:
                yield _fact(fields)
            elif fields and (message := _message(fields)):
                key = _text(fields, "conversation"), _text(fields, "store", "")
                # An earlier release imported, and so exported, ChatGPT's markup.
                threads[key].append(chatgpt.without_markup(message) if key[0].startswith("chatgpt-") else message)
                if not any(origins.get(key, ())):
                    origins[key] = common.origin(fields.get("origin"), fields.get("project"))
        except (ValueError, RecursionError) as error:
            yield SourceError(f"Line {number}: {one_line(str(error), 120)}.", _FORM)
    for (name, store), messages in threads.items():
        # An export names the store, and is in the order spoken, which its times need not show: clocks get set back.
        spoken = messages if store else sorted(messages, key=lambda message: message.time)
        yield Thread(name, tuple(one for one in spoken if one.text), store, origin=origins[name, store])


def _as_line(fields: Mapping[str, object]) -> str:
    return json.dumps({key: value for key, value in fields.items() if value is not None}) + "\n"


def _fields(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON at column {error.colno}") from error
    if not isinstance(fields, dict):
        raise ValueError("it is not an object")
    return {key.strip().lower(): value for key, value in fields.items()}


def _message(fields: dict[str, Any]) -> Message | None:
    """Parse a line's message, or return None if it is empty or from a system or tool role."""
    role, content = _text(fields, "role").strip().lower(), _text(fields, "content")
    if role in _NOT_CONVERSATION or not content.strip():
        return None
    if role not in _ROLES:
        raise ValueError(f"the role {role!r} is unknown")
    status = _STATUSES.get(_text(fields, "status", ""), "whole")
    source_count = min(int(_text(fields, "source_count", "0")), 10_000)
    message = Message(
        _ROLES[role], content, _time(fields), _text(fields, "name", ""), status, "import", max(0, source_count)
    )
    return replace(message, sort_time=_sort_time(fields, message.time))


def _fact(fields: dict[str, Any]) -> Fact:
    names = "subject", "fact", "topics", "key", "origin"
    subject, value, topics, key, origin = (one_line(_text(fields, name, "")) for name in names)
    if not value:
        raise ValueError("its fact is empty")
    is_standing = fields.get("instruction") is True
    fact = Fact(subject, value, _time(fields), _text(fields, "store", ""), is_standing, topics, key=key, origin=origin)
    return replace(fact, sort_time=_sort_time(fields, fact.time))


def _sort_time(fields: dict[str, Any], time: datetime) -> float | None:
    """An export's correction of a wrong clock, in seconds. It can only be earlier than the line's time."""
    seconds = fields.get("sort_time")
    return seconds if isinstance(seconds, float) and 0 < seconds < time.timestamp() else None


def _time(fields: dict[str, Any]) -> datetime:
    try:
        return parse_time(fields["time"])
    except (KeyError, ValueError) as error:
        raise ValueError(f"the time {fields['time']!r} is not ISO" if "time" in fields else "it has no time") from error


def _text(fields: dict[str, Any], key: str, default: str | None = None) -> str:
    """Return a field as text. Raises ValueError if it is not a scalar, or is missing and has no default."""
    value = default if fields.get(key) is None else fields[key]
    if not isinstance(value, str | int | float):
        raise ValueError(f"it has no {key}" if value is None else f"its {key} is not text")
    return storable(str(value))
