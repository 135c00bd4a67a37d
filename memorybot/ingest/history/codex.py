"""Reads a Codex rollout. Only its events are read: the other lines repeat them among injected context."""

import json
from contextlib import suppress
from typing import Any

from memorybot.errors import SourceError
from memorybot.ingest.history import common
from memorybot.ingest.history.finding import HistoryFile
from memorybot.types import Message, Role, Thread

_KNOWN = ("session_meta", "event_msg", "response_item", "turn_context", "compacted")
_ROLES: dict[str, Role] = {
    "user_message": "user",  # events, until about version 0.147
    "agent_message": "assistant",
    "UserMessage": "user",  # completed items, since then
    "AgentMessage": "assistant",
}
_INJECTED = ("environment_context", "user_instructions")  # kinds of user_message, in early versions
_REQUEST = "## My request for Codex:"  # an editor puts its context before this
_UUID_CHARACTERS = 36


class Transcript:
    """Collects one file's turns."""

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return record.get("type") in _KNOWN and "payload" in record

    def __init__(self, file: HistoryFile) -> None:
        self._file = file
        self._meta: dict[str, Any] = {}
        self._messages: list[Message] = []
        self._last_kind = ""
        self._end = float("inf")  # the ordinal from which its lines were abandoned

    def add(self, record: dict[str, Any]) -> bool:
        """Take in a line, and return whether its type is known."""
        kind = record.get("type")
        if kind == "session_meta" and not self._meta:  # a fork may go on with its parent's
            self._meta = dict(record["payload"])
            self._end = _rewound_to(self._file, str(self._meta.get("id")))
        elif kind == "event_msg" and (record.get("ordinal") or 0) < self._end:
            self._add_event(record["payload"], record.get("timestamp"))
        return kind in _KNOWN

    def thread(self) -> Thread:
        source = self._meta.get("source")
        is_sub_agent = self._meta.get("parent_thread_id") or (isinstance(source, dict) and "subagent" in source)
        name = f"codex-{self._meta.get('id') or _file_id(self._file)}"
        origin = common.origin("Codex", self._meta.get("cwd"))
        return common.thread(name, () if is_sub_agent else self._messages, origin, may_be_fork=True)

    def _add_event(self, event: dict[str, Any], time: object) -> None:
        item = event["item"] if event["type"] == "item_completed" else event
        if (kind := item["type"]) == "thread_rolled_back":
            turns = int(event["num_turns"])
            while turns > 0 and self._messages:
                turns -= self._messages.pop().role == "user"
        elif kind in _ROLES and item.get("phase") != "commentary" and item.get("kind") not in _INJECTED:
            text = "\n\n".join(common.text_blocks(item["message"] if item is event else item["content"]))
            role = _ROLES[kind]
            message = common.message(role, text.split(_REQUEST, 1)[-1] if role == "user" else text, time)
            is_repeat = [(last.role, last.text) for last in self._messages[-1:]] == [(role, message.text)]
            if not (is_repeat and kind != self._last_kind):  # one message in both formats
                self._messages.append(message)
            self._last_kind = kind


def _rewound_to(file: HistoryFile, session: str) -> float:
    """The ordinal at which a later file of the same session branches off this one, or infinity.

    A rewind leaves the file as it is, and goes on in rollout-TIME-SESSION_ID.jsonl.
    """
    ends = [float("inf")]
    for later in file.rewinds.get(session, ()):
        with suppress(SourceError, *common.FORM_ERRORS), later.text() as text:
            base = json.loads(text.readline())["payload"]["history_base"]
            if base["thread_id"] == _file_id(file):
                ends.append(float(base["end_ordinal_exclusive"]))
    return min(ends)


def _file_id(file: HistoryFile) -> str:
    return file.path.name.partition(".")[0][-_UUID_CHARACTERS:]
