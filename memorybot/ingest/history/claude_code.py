"""Reads a Claude Code transcript: lines that name their parents, of which one chain was kept."""

import re
from dataclasses import dataclass
from typing import Any

from memorybot.ingest.history import common
from memorybot.ingest.history.finding import HistoryFile
from memorybot.types import Message, Thread

_IN_THE_CHAIN = ("user", "assistant", "attachment", "system", "progress")
_BOOKKEEPING = (
    *("summary", "file-history-snapshot", "attribution-snapshot", "queue-operation", "content-replacement"),
    *("custom-title", "ai-title", "last-prompt", "tag", "pr-link", "worktree-state"),
    *("agent-name", "agent-color", "agent-setting", "mode", "permission-mode"),
)
_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_ADDED_CONTEXT = re.compile(r"^<(system-reminder|ide_\w+)>.*?(?:</\1>|\Z)", re.DOTALL | re.MULTILINE)
_INJECTED = (
    *("<command-", "<local-command-", "<bash-", "<ide_"),
    *("<system-reminder>", "<task-notification>", "[Request interrupted"),
)


@dataclass(frozen=True, slots=True)
class _Line:
    parents: tuple[str, ...]  # where the chain may go on, the best first. There are none at its root
    before: str | None  # the line above it
    key: str  # of its message, which the lines of one reply share

    @property
    def is_boundary(self) -> bool:
        """Whether it marks a compaction. Only such a line has a second link."""
        return len(self.parents) > 1


class Transcript:
    """Collects one file's lines, and keeps only their links and words."""

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        is_bookkeeping = record.get("type") in _BOOKKEEPING and {"sessionId", "leafUuid", "snapshot"} & record.keys()
        return {"type", "uuid", "sessionId"} <= record.keys() or "parentUuid" in record or bool(is_bookkeeping)

    def __init__(self, file: HistoryFile) -> None:
        self._session = file.path.stem
        self._project = ""
        self._lines: dict[str, _Line] = {}
        self._messages: dict[str, Message] = {}
        self._questions = 0
        self._leaf: str | None = None

    def add(self, record: dict[str, Any]) -> bool:
        """Take in a line, and return whether its type is known."""
        kind, id = record.get("type"), record.get("uuid")
        if id and not (record.get("isSidechain") or record.get("teamName")):
            self._add_to_chain(id, record)
        return kind in _BOOKKEEPING or (kind in _IN_THE_CHAIN and bool(id))

    def thread(self) -> Thread:
        kept = self._kept_keys()
        messages = (message for key, message in self._messages.items() if key in kept)
        origin = common.origin("Claude Code", self._project)
        return common.thread(f"claude-code-{self._session}", messages, origin, may_be_fork=True)

    def _add_to_chain(self, id: str, record: dict[str, Any]) -> None:
        kind = record.get("type")
        if id not in self._lines:  # a compaction may write a line again, under another parent
            reply = (record.get("message") or {}).get("id") if kind == "assistant" else None
            key = f"{reply} {self._questions}" if reply else id
            self._lines[id] = _Line(_parents(record), next(reversed(self._lines), None), key)
            if message := _message(record):
                start = self._messages.get(key)
                self._messages[key] = common.revised(start, f"{start.text}\n\n{message.text}") if start else message
                self._questions += message.role == "user"
        if kind in ("user", "assistant") or self._lines[id].key in self._messages:
            self._leaf = id
            self._session = record.get("sessionId") or self._session
            self._project = self._project or record.get("cwd", "")

    def _kept_keys(self) -> set[str]:
        """Follow the parents from the last message to the root.

        A link can name a line that is broken, or loop back after a compaction. Then the line above it serves.
        The first line's parent may lie in another file.
        """
        visited: dict[str, str] = {}
        pending = [self._leaf]
        while pending:
            if (id := pending.pop()) is None or id in visited or id not in self._lines:
                continue
            line = self._lines[id]
            visited[id] = line.key
            links = [parent for parent in line.parents if parent in self._lines and parent not in visited]
            if not line.parents or not (links or line.before):
                break
            is_intact = not line.is_boundary and line.parents[0] in self._lines
            pending += links if is_intact else [line.before, *reversed(links)]
        return set(visited.values())


def _parents(record: dict[str, Any]) -> tuple[str, ...]:
    if record.get("subtype") != "compact_boundary":
        return (str(parent),) if (parent := record.get("parentUuid", "unknown")) else ()
    preserved = (record.get("compactMetadata") or {}).get("preservedSegment") or {}
    return str(record.get("logicalParentUuid")), str(preserved.get("headUuid"))


def _message(record: dict[str, Any]) -> Message | None:
    """What the person or the model said in a line, if anything."""
    kind, attachment = record.get("type"), record.get("attachment") or {}
    if not (_is_said(record) and _is_said(attachment)):
        return None
    if kind == "assistant" and record["message"].get("model") != "<synthetic>":
        texts = common.text_blocks(record["message"].get("content"))
    elif kind == "user":
        texts = _own_words(record["message"].get("content"))
    elif attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":  # typed mid-turn
        texts = _own_words(attachment["prompt"])
    else:
        return None
    text = "\n\n".join(filter(None, map(str.strip, texts)))
    return common.message("assistant" if kind == "assistant" else "user", text, record["timestamp"]) if text else None


def _is_said(record: dict[str, Any]) -> bool:
    return not any(map(record.get, _NOT_SAID)) and (record.get("origin") or {}).get("kind", "human") == "human"


def _own_words(content: Any) -> list[str]:
    texts = (_ADDED_CONTEXT.sub("", text).strip() for text in common.text_blocks(content))
    return [text for text in texts if not text.startswith(_INJECTED)]
