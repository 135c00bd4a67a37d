"""Reads one conversation of an Open WebUI export."""

import re
from typing import Any

from memorybot.ingest.history import common
from memorybot.types import Thread

_DETAILS = re.compile(r"<details\s+type=.*?(?:</details>\s*|\Z)", re.DOTALL)  # reasoning, and tools' calls and results
_LEAST_MILLISECONDS = 1e11  # as seconds, this would be in the year 5138


def is_conversation(item: dict[str, Any]) -> bool:
    chat = item.get("chat", item)
    return isinstance(chat, dict) and isinstance(history := chat.get("history"), dict) and "messages" in history


def read(item: dict[str, Any]) -> Thread:
    chat = item.get("chat", item)
    nodes = dict(chat["history"]["messages"])
    parents = {id: node.get("parentId") for id, node in nodes.items()}
    times = {id: node.get("timestamp") or 0 for id, node in nodes.items()}
    time, messages = item.get("created_at") or chat.get("timestamp"), []
    for id in common.kept_branch(parents, times, chat["history"].get("currentId")):
        time = times[id] or time
        if (role := nodes[id].get("role")) in ("user", "assistant"):
            seconds = time / 1000 if time > _LEAST_MILLISECONDS else time
            messages.append(common.message(role, _text(nodes[id]), seconds))
    name = item.get("id") or chat.get("id") or min(nodes, key=times.__getitem__, default="")
    return common.thread(f"open-webui-{name}", messages, common.origin("Open WebUI"))


def _text(node: dict[str, Any]) -> str:
    text = "\n\n".join(common.text_blocks(node.get("content")))
    if node["role"] == "user":
        return text
    output = (one.get("content") for one in node.get("output") or () if one.get("type") == "message")
    return _DETAILS.sub("", text).strip() or "\n\n".join(part for one in output for part in common.text_blocks(one))
