"""Reads one conversation of a Claude export."""

from typing import Any

from memorybot.ingest.history.times import parse_time
from memorybot.text import storable
from memorybot.types import Message, Role, Thread

_ROLES: dict[str, Role] = {"human": "user", "assistant": "assistant"}


def read(item: dict[str, Any]) -> Thread:
    messages = []
    for message in item["chat_messages"]:
        # The flat text can hold reasoning and placeholders, so it serves only where there are no blocks.
        blocks = message.get("content") or [{"type": "text", "text": message.get("text")}]
        parts = [block.get("text") for block in blocks if block.get("type") == "text"]
        parts += [attachment.get("extracted_content") for attachment in message.get("attachments") or ()]  # long pastes
        if message["sender"] in _ROLES and (text := storable("\n\n".join(filter(None, parts))).strip()):
            time = parse_time(message.get("created_at") or item["created_at"]).astimezone()
            messages.append(Message(_ROLES[message["sender"]], text, time, origin="import"))
    return Thread(storable(f"claude-{item['uuid']}"), tuple(messages))
