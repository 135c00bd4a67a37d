"""Reads one conversation of a ChatGPT export."""

import json
import re
from typing import Any

from memorybot.ingest.history import common
from memorybot.ingest.history.times import parse_time
from memorybot.text import storable
from memorybot.types import Message, Thread

# A kind and its fields, between private-use characters. Older exports have citations in brackets with a dagger.
_MARKUP = re.compile(
    r"( ?)(?:\ue200([^\ue200\ue201]*+)\ue201"
    r"|\ue200[^\s\ue200]*+"  # of an answer that was stopped half way
    r"|【[\d:]+†[^【】\n]*+】)"
)
_FIELD = "\ue202"
_STRAY_MARK = re.compile("[\ue200-\ue206]")  # such as those around a cited sentence


def is_conversation(item: dict[str, Any]) -> bool:
    return "mapping" in item


def read(item: dict[str, Any]) -> Thread:
    time = item.get("create_time")
    messages = []
    for message in _current_branch(item):
        time = message.get("create_time") or time
        role = message["author"]["role"]
        if role in ("user", "assistant") and (text := _visible_text(message)):
            messages.append(without_markup(Message(role, text, parse_time(time), origin="import")))
    # Not the title: a conversation that was renamed between two exports is still the same one.
    name = item.get("id") or item.get("conversation_id") or item["create_time"]
    return common.thread(f"chatgpt-{name}", messages, common.origin("ChatGPT"))


def without_markup(message: Message) -> Message:
    """The message without citations and widgets. An entity keeps its name, and a link its words."""

    def shown(markup: re.Match[str]) -> str:
        words = _words_of(*(markup[2] or "").split(_FIELD))
        is_in_a_word = markup.string[markup.end() : markup.end() + 1].isalnum()
        return markup[1] + words if words or is_in_a_word else ""

    text = _STRAY_MARK.sub("", _MARKUP.sub(shown, message.text))
    return message if text == message.text else common.revised(message, storable(text).strip())


def _words_of(kind: str, first_field: str = "", *_: str) -> str:
    if kind.endswith("entity"):
        try:
            return str(json.loads(first_field)[1])
        except (*common.FORM_ERRORS, RecursionError):
            return ""
    return first_field if kind == "url" else ""


def _current_branch(item: dict[str, Any]) -> list[dict[str, Any]]:
    nodes = {key: node for key, node in dict(item["mapping"]).items() if node}
    parents = {key: node.get("parent") for key, node in nodes.items()}
    times = {key: (node.get("message") or {}).get("create_time") or 0 for key, node in nodes.items()}
    branch = common.kept_branch(parents, times, item.get("current_node"))
    return [nodes[key]["message"] for key in branch if nodes[key].get("message")]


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
