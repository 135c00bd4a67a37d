"""Reads one conversation of a ChatGPT export."""

from typing import Any

from memorybot.ingest.history.times import parse_time
from memorybot.text import storable
from memorybot.types import Message, Thread


def read(item: dict[str, Any]) -> Thread:
    time = item.get("create_time")
    messages = []
    for message in _current_branch(item):
        time = message.get("create_time") or time
        role = message["author"]["role"]
        if role in ("user", "assistant") and (text := _visible_text(message)):
            messages.append(Message(role, text, parse_time(time), origin="import"))
    # Not the title: a conversation that was renamed between two exports is still the same one.
    name = item.get("id") or item.get("conversation_id") or item["create_time"]
    return Thread(storable(f"chatgpt-{name}"), tuple(messages))


def _current_branch(item: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the messages from the root to the current node. Other branches are edits and regenerated answers."""
    nodes = dict(item["mapping"])
    key = item.get("current_node")
    if key not in nodes:
        parents = {node.get("parent") for node in nodes.values()}
        leaves = [key for key in reversed(nodes) if key not in parents]
        key = max(leaves, key=lambda leaf: (nodes[leaf].get("message") or {}).get("create_time") or 0, default=None)
    branch = []
    while node := nodes.pop(key, None):  # popped, so that a loop of parents ends
        if node.get("message"):
            branch.append(node["message"])
        key = node.get("parent")
    return branch[::-1]


def _visible_text(message: dict[str, Any]) -> str:
    """Return the text that the user saw of a message, which is empty for tool calls and hidden messages."""
    content = message.get("content") or {}
    is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    is_text = content.get("content_type") in ("text", "multimodal_text")
    if is_hidden or not is_text or message.get("recipient") not in (None, "all"):
        return ""
    # An object among the parts is a picture, or speech with its transcript.
    parts = [part.get("text") if isinstance(part, dict) else part for part in content.get("parts") or ()]
    return storable("\n".join(part for part in parts if isinstance(part, str))).strip()
