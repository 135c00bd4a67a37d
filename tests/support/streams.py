"""Builds the streams of Chat Completions and of the Responses API event by event."""

from tests.support.provider import Raw


def deltas(*pieces, reason="tool_calls"):
    """A Chat Completions stream of these deltas. With no reason, the body ends early."""
    events = [{"choices": [{"index": 0, "delta": {"role": "assistant", **piece}}]} for piece in pieces]
    return Raw(events + ([{"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}] if reason else []))


def fragment(name=None, arguments=None, **fields):
    """A delta with one fragment of a tool call."""
    return {"tool_calls": [{"type": "function", "function": {"name": name, "arguments": arguments}, **fields}]}


def response(*items, end="completed", **fields):
    """A Responses stream of these output items."""
    events = [{"type": "response.created", "response": {"output": []}}]
    for item in items:
        events.append({"type": "response.output_item.added", "item": {"type": item["type"], "id": item["id"]}})
        if item["type"] == "message":
            events.append({"type": "response.output_text.delta", "delta": item["content"][0]["text"]})
        events.append({"type": "response.output_item.done", "item": item})
    usage = {"input_tokens": 100, "output_tokens": 50, "output_tokens_details": {"reasoning_tokens": 40}}
    last = {"type": f"response.{end}", "response": {"output": list(items), "usage": usage, **fields}}
    return Raw(events + ([last] if end else []))


def message_item(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content, **fields}


def call_item(name, arguments, number=1):
    return {
        "type": "function_call",
        "id": f"fc_{number}",
        "call_id": f"call_{number}",
        "name": name,
        "arguments": arguments,
    }
