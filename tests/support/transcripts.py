"""Other programs' transcripts, built from the public descriptions of their formats."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

from tests.support.chat import write

SESSION = "5e551011-0000-4000-8000-000000000001"
START = datetime(2025, 4, 7, 12, tzinfo=UTC)


def at(minute):
    return (START + timedelta(minutes=minute)).isoformat().replace("+00:00", "Z")


def write_lines(path, records):
    return write(path, "".join(f"{one if isinstance(one, str) else json.dumps(one)}\n" for one in records))


def claude_line(number, kind, content=None, parent=..., reply=None, **more):
    """By default, line N is a child of line N - 1, and was written in minute N."""
    parent = number - 1 if parent is ... else parent
    line = {"parentUuid": f"u{parent}" if parent else None, "type": kind, "uuid": f"u{number}", "timestamp": at(number)}
    if content is not None:
        line["message"] = {"role": kind, "content": content, "id": reply or f"m{number}"}
    return {**line, "sessionId": SESSION, "cwd": "/home/ann/apiary", **more}


def claude_session(*texts, **more):
    """Messages that take turns."""
    return [claude_line(n, "user" if n % 2 else "assistant", text, **more) for n, text in enumerate(texts, 1)]


def codex_line(number, line_type, **payload):
    return {"timestamp": at(number), "ordinal": number, "type": line_type, "payload": payload}


def codex_meta(**more):
    return codex_line(0, "session_meta", **{"id": SESSION, "cwd": "C:\\work\\apiary", **more})


def codex_event(number, role, text, **more):
    return codex_line(number, "event_msg", type=f"{role}_message", message=text, **more)


def codex_item(number, role, text, **more):
    content = [{"type": "text" if role == "user" else "Text", "text": text}]
    item = {"type": f"{role.capitalize()}Message", "content": content, **more}
    return codex_line(number, "event_msg", type="item_completed", item=item)


GEMINI_HEADER = {"sessionId": SESSION, "projectHash": "f" * 64, "startTime": at(0)}


def gemini_line(number, kind, content, **more):
    return {"id": f"g{number}", "timestamp": at(number), "type": kind, "content": content, **more}


def llm_log(path, responses=(), turns=()):
    """Rows are an id, a conversation, a prompt, a response and a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE responses (id, conversation_id, prompt, response, datetime_utc)")
        database.executemany("INSERT INTO responses VALUES (?, ?, ?, ?, ?)", responses)
        if turns:
            database.execute("CREATE TABLE turns (id, thread_id, datetime_utc)")
            database.execute("CREATE TABLE turn_search (id, turn_id, prompt, response)")
        for id, thread, prompt, response, time in turns:
            database.execute("INSERT INTO turns VALUES (?, ?, ?)", (id, thread, time))
            database.execute("INSERT INTO turn_search VALUES (1, ?, ?, ?)", (id, prompt, response))
    return path


def chatgpt_conversation(*texts, id="abc"):
    def message(number, text):
        content = {"content_type": "text", "parts": [text]}
        author = {"role": "assistant" if number % 2 else "user"}
        return {"author": author, "content": content, "create_time": START.timestamp() + 60 * number}

    nodes = {f"n{n}": {"parent": f"n{n - 1}", "message": message(n, text)} for n, text in enumerate(texts)}
    return {"id": id, "create_time": START.timestamp(), "mapping": nodes}
