"""Reads a Gemini CLI session: a header and then its messages, as lines or, in older files, within the header."""

import re
from contextlib import suppress
from typing import Any

from memorybot.ingest.history import common
from memorybot.ingest.history.finding import HistoryFile
from memorybot.types import Message, Role, Thread

_KNOWN = ("user", "gemini", "info", "warning", "error")
_COMMAND = re.compile(r"\?|/[^\s/]*(?:\s|$)")  # but not a path
_INJECTED = ("<session_context>", "<hook_context>")
_SUMMARY = "<state_snapshot>"
_EXPANDED_FILES = "--- Content from referenced files ---"
_HASH = re.compile(r"[\da-f]{64}")


class Transcript:
    """Collects one file's messages."""

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return {"sessionId", "projectHash"} <= record.keys() or record.get("type") == "gemini"

    def __init__(self, file: HistoryFile) -> None:
        self._file = file
        self._header: dict[str, Any] = {}
        self._messages: dict[str, Message | None] = {}  # all ids, since a rewind may name any

    def add(self, record: dict[str, Any]) -> bool:
        """Take in a line, and return whether its type is known."""
        if "$rewindTo" in record:
            while record["$rewindTo"] in self._messages:
                self._messages.popitem()
        elif "projectHash" in record:
            self._header = self._header or record
        elif "$set" not in record:  # that replaces the list, but after a compaction the old turns were still said
            self._add_message(record)
            return record["type"] in _KNOWN
        return True

    def thread(self) -> Thread:
        is_sub_agent = self._header.get("kind") == "subagent" or self._file.path.parent.parent.name == "chats"
        name = f"gemini-cli-{self._header.get('sessionId') or self._file.path.stem}"
        messages = () if is_sub_agent else filter(None, self._messages.values())
        return common.thread(name, messages, common.origin("Gemini CLI", _project(self._file)))

    def _add_message(self, record: dict[str, Any]) -> None:
        """An id is written again whenever its message changes, and the last one counts."""
        earlier = self._messages.setdefault(record["id"], None)
        if record["type"] in ("user", "gemini"):
            role: Role = "user" if record["type"] == "user" else "assistant"
            message = common.message(role, _text(record), record["timestamp"])
            self._messages[record["id"]] = common.revised(earlier, message.text) if earlier else message


def _text(record: dict[str, Any]) -> str:
    content = record.get("displayContent") or record.get("content") or ""
    parts = [part if isinstance(part, dict) else {"text": part} for part in _as_list(content)]
    texts = [part.get("text") or "" for part in parts if not part.get("thought")]
    if record["type"] == "gemini":
        return "".join(texts)
    if any("functionResponse" in part for part in parts) or any(_SUMMARY in text for text in texts):
        return ""
    own = "\n".join(text for text in texts if not text.lstrip().startswith(_INJECTED))
    return "" if _COMMAND.match(own.lstrip()) else own.partition(_EXPANDED_FILES)[0]


def _as_list(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content]


def _project(file: HistoryFile) -> str:
    """A session has only a hash of its project. The folder above chats/ has the path in a file, or is named for it."""
    if file.path.parent.name != "chats":
        return ""
    folder = file.path.parent.parent
    with suppress(OSError):
        return (folder / ".project_root").read_text("utf-8", "replace")
    return "" if _HASH.fullmatch(folder.name) else folder.name
