"""Joins the tool calls in a stream, and makes them fit to send back. All chat clients share it."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from memorybot.errors import ProviderError
from memorybot.models.protocols import Finish
from memorybot.text import storable
from memorybot.types import ChatMessage, ToolCall

# What passes these bounds is dropped. A turn's own are lower, so it tells the model that it asked for too much.
MOST_CALLS = 64
LONGEST_ARGUMENTS = 25_000  # characters
_LONGEST_NAME = 64
_LONGEST_ID = 2_000  # some gateways keep a signature in it


@dataclass
class _PartialCall:
    id: str = ""
    name: str = ""
    arguments: str = ""


class CallCollector:
    """Joins fragments into calls. Servers differ: an index or an id may be missing, or the same for every call."""

    def __init__(self) -> None:
        self._calls: list[_PartialCall] = []
        self._position_of: dict[object, int] = {}  # of the latest call with each index

    def add(self, index: object, id: str | None, name: str | None, arguments: object) -> int | None:
        """Add a fragment. Returns the position of its call, or None if that is one too many."""
        id, name = str(id or ""), name or ""
        text = arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)
        position = self._position_of.get(index, len(self._calls))
        if position < len(self._calls) and _starts_another(self._calls[position], index, id, name, text):
            position = len(self._calls)
        if position == MOST_CALLS:
            self._position_of.pop(index, None)
            return None
        if position == len(self._calls):
            self._calls.append(_PartialCall())
        self._position_of[index] = self._position_of[None] = position
        call = self._calls[position]
        call.id = call.id or id
        call.name = name if name == call.name else (call.name + name)[:_LONGEST_NAME]
        call.arguments = (call.arguments + text)[:LONGEST_ARGUMENTS]
        return position

    def calls(self, history: Sequence[ChatMessage]) -> tuple[ToolCall, ...]:
        """The calls, each with an id that no other call has, here or in `history`."""
        taken = {call.id for message in history for call in message.tool_calls}
        calls = []
        for call in self._calls:
            is_usable = 0 < len(call.id) <= _LONGEST_ID and call.id.isprintable() and call.id not in taken
            calls.append(ToolCall(call.id if is_usable else _new_id(), storable(call.name), storable(call.arguments)))
            taken.add(calls[-1].id)
        return tuple(calls)


def with_calls(finish: Finish, text: str, calls: Sequence[ToolCall], provider_data: Any = None) -> Finish:
    """Add the message to send back, if the model called tools. The reason does not tell: many servers say "stop"."""
    if "malformed_function_call" in finish.reason:  # Gemini withholds such a call
        calls, finish = calls or [failed_call("")], replace(finish, reason="tool_calls")
    if not calls:
        return finish
    if finish.reason == "length":
        raise ProviderError("The answer was cut within a lookup.", "Ask again, or raise MAX_ANSWER_TOKENS.")
    if finish.reason == "content_filter":
        raise ProviderError("The provider's content filter cut the answer within a lookup.", "Ask in other words.")
    reply = ChatMessage("assistant", storable(text), tuple(calls), provider_data=provider_data or None)
    return replace(finish, reply=reply)


def failed_call(generated: str) -> ToolCall:
    """The call in a text that the provider could not parse or validate. If it is wrong, the turn tells the model."""
    text = storable(generated[:LONGEST_ARGUMENTS])
    if (whole := json_object(text)) and isinstance(whole.get("name"), str):
        arguments = whole.get("arguments", whole.get("parameters", {}))
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return ToolCall(_new_id(), storable(whole["name"][:_LONGEST_NAME]), storable(text))
    name = re.search(r'(?:"name":\s*"|<function=)([\w.-]{1,64})', text)
    return ToolCall(_new_id(), name[1] if name else "", text)


def sendable(call: ToolCall) -> ToolCall:
    """A call as it goes back. Servers parse the history, and refuse a request over a broken name or broken JSON."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name) or "unnamed"
    return ToolCall(call.id, name, "{}" if json_object(call.arguments) is None else call.arguments)


def holds_calls(messages: Sequence[ChatMessage]) -> bool:
    return any(message.tool_calls for message in messages)


def json_object(text: str) -> dict[str, Any] | None:
    """Parse a JSON object as strictly as servers do: no NaN and no half of a surrogate pair. None if it is not one."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _starts_another(call: _PartialCall, index: object, id: str, name: str, arguments: str) -> bool:
    """Whether a fragment begins a new call although it has the index of `call`. Some servers repeat id and name."""
    if not (name and call.name):
        return False
    if id and call.id and id != call.id:
        return True
    if index is None and not id:
        return True
    return bool(arguments.strip()) and json_object(call.arguments) is not None


def _new_id() -> str:
    """Nine letters and digits, the only form that Mistral takes."""
    return os.urandom(5).hex()[:9]
