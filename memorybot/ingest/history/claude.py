"""Reads one conversation of a Claude export."""

from typing import Any

from memorybot.errors import SourceError
from memorybot.ingest.history import common
from memorybot.ingest.history.times import parse_time
from memorybot.types import Role, Thread

_ROLES: dict[str, Role] = {"human": "user", "assistant": "assistant"}
_ROOT = "00000000-0000-4000-8000-000000000000"


class ManifestError(SourceError):
    """A file is the manifest, which Claude sends in place of the export itself."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} is the manifest of a Claude export: it holds download links, and no chats.",
            "While signed in to Claude, open its export_url for conversations-000.zip, -001 and so on "
            "(each link works once), and import those zips or their folder.",
        )


def is_conversation(item: dict[str, Any]) -> bool:
    return "chat_messages" in item


def read(item: dict[str, Any]) -> Thread:
    messages = []
    for message in _newest_branch(item):
        # The flat text can hold reasoning and placeholders, so it serves only where there are no blocks.
        blocks = message.get("content") or [{"type": "text", "text": message.get("text")}]
        parts = [block.get("text") for block in blocks if block.get("type") == "text"]
        parts += [attachment.get("extracted_content") for attachment in message.get("attachments") or ()]  # long pastes
        if message["sender"] in _ROLES and (text := "\n\n".join(filter(None, parts))):
            time = message.get("created_at") or item["created_at"]
            messages.append(common.message(_ROLES[message["sender"]], text, time))
    return common.thread(f"claude-{item['uuid']}", messages, common.origin("Claude"))


def _newest_branch(item: dict[str, Any]) -> list[dict[str, Any]]:
    """The export does not say which branch was viewed last. A message with no known parent follows the one before."""
    listed = list(item["chat_messages"])
    if not any(message.get("parent_message_uuid") for message in listed):
        return listed
    positions = {_ROOT: -1, **{message["uuid"]: n for n, message in enumerate(listed) if message.get("uuid")}}
    parents = {n: positions.get(message.get("parent_message_uuid"), n - 1) for n, message in enumerate(listed)}
    times = {n: parse_time(message.get("created_at") or item["created_at"]) for n, message in enumerate(listed)}
    return [listed[n] for n in common.kept_branch(parents, times)]
