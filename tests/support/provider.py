"""A loopback server that speaks OpenAI's wire format, records requests, and can stall, cut or refuse."""

import base64
import json
import re
import threading
import time
import zlib
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

KEY = "sk-test-0123456789abcdefghijklmnop"


@dataclass
class Reply:
    text: str = "Noted."
    finish_reason: str | None = "stop"  # None ends the body early
    pause: float = 0  # seconds after each word
    stall: bool = False  # after the text, until the server closes
    reset: bool = False  # after the text, the socket drops
    tail: str = ""  # raw events after the text
    wait_for: threading.Event | None = None  # before a reply that is not streamed
    calls: tuple = ()  # of tools, after the text: each a name, and its arguments as a dict or as text


def call(name, arguments=None, **named):
    """A reply that only calls a tool."""
    return Reply("", "tool_calls", calls=((name, named if arguments is None else arguments),))


@dataclass
class Raw:
    """A stream of exactly these events. Bytes are sent as they are."""

    events: Iterable
    reset: bool = False  # after them, the socket drops
    pause: float = 0  # seconds after each
    content_type: str = "text/event-stream"


@dataclass
class Refusal:
    status: int
    error: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    html: str = ""
    body: object = None  # in place of {"error": error}


class Provider:
    def __init__(self):
        self.chats, self.side_calls, self.embeddings = [], [], []  # request bodies
        self.chat_script, self.side_script, self.embedding_script = deque(), deque(), deque()
        self.judgements, self.judgement_script = [], deque()  # of remembered lines: apart, as they come at any time
        self.responses, self.responses_script = [], deque()  # of the Responses API, which is 404 without a script
        self.gate = lambda body: None  # may return a Refusal for any chat request
        self.headers = dict  # makes the extra headers of a success
        self.key = KEY
        self.tags, self.gets = None, []  # Ollama's list of models, which is 404 without one; the paths asked for
        self.dimensions = 256
        self.embedding_gate = lambda body: None  # may return a Refusal
        self.speaks_base64 = True  # some compatible servers send lists of numbers instead
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def say(self, *replies):
        self.chat_script.extend(Reply(reply) if isinstance(reply, str) else reply for reply in replies)

    def keep(self, summary="They talked.", facts=(), notes=(), **options):
        """Script upkeep's next reply. A fact is a subject and a value, or all its fields."""
        usual = {"message": 1, "instruction": False, "topics": ""}
        named = [fact if isinstance(fact, dict) else {"subject": fact[0], "value": fact[1]} for fact in facts]
        reply = {"summary": summary, "facts": [usual | fact for fact in named], "notes": list(notes)}
        self.side_script.append(Reply(json.dumps(reply), **options))

    def judge(self, *lines, **options):
        """Script the next judgement of remembered lines. Each is the fields that differ from a plain fact's."""
        usual = {"subject": "", "replaces": 0, "adds": False, "instruction": False, "topics": ""}
        reply = {"lines": [usual | {"line": number} | line for number, line in enumerate(lines, 1)]}
        self.judgement_script.append(Reply(json.dumps(reply), **options))

    def prompt(self, index=-1):
        """All the text of one chat request."""
        return "\n".join(message["content"] or "" for message in self.chats[index]["messages"])

    def results(self, index=-1):
        """The tools' results in one chat request."""
        return [message["content"] for message in self.chats[index]["messages"] if message["role"] == "tool"]

    @property
    def embedded(self):
        return [text for request in self.embeddings for text in request["input"]]

    def vector(self, text):
        """A bag of words: texts that share words are close."""
        vector = [0.0] * self.dimensions
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % self.dimensions] += 1
        return vector


def _nothing_new(body):
    """Upkeep's reply that finds nothing. Any other side call gets a reply in the wrong form."""
    if str(body["messages"][-1]["content"]).startswith("<lines>"):
        return '{"lines": []}'
    is_upkeep = body["messages"][0]["content"].startswith("You keep an assistant's memory. Read the conversation,")
    return '{"facts": [], "summary": "", "notes": []}' if is_upkeep else "{}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # the client was interrupted

    def do_GET(self):
        provider = self.server.provider
        provider.gets.append(self.path)
        tags = provider.tags() if callable(provider.tags) else provider.tags
        if self.path == "/api/tags" and tags is not None:
            self._send(200, json.dumps(tags))
        else:
            self._refuse(Refusal(404))

    def do_POST(self):
        provider = self.server.provider
        size = int(self.headers.get("Content-Length", 1))
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionError
        body = json.loads(data)
        sent_key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if provider.key and sent_key != provider.key:
            self._refuse(Refusal(401, {"message": f"Incorrect API key: {sent_key}", "code": "invalid_api_key"}))
        elif self.path.endswith("/embeddings"):
            self._embed(provider, body)
        elif self.path.endswith("/responses"):
            provider.responses.append(body)
            reply = provider.responses_script.popleft() if provider.responses_script else Refusal(404)
            (self._refuse if isinstance(reply, Refusal) else self._raw)(reply)
        else:
            self._chat(provider, body)

    def _embed(self, provider, body):
        refusal = provider.embedding_script.popleft() if provider.embedding_script else provider.embedding_gate(body)
        sizes = [len(text.encode()) for text in body["input"]]  # at worst, a token a byte
        if len(sizes) > 2_048 or sum(sizes) > 300_000 or max(sizes) > 8_192 or min(sizes) == 0:
            refusal = Refusal(400, {"message": "Bad batch", "code": "max_tokens_per_request"})
        if refusal:
            return self._refuse(refusal)
        provider.embeddings.append(body)
        vectors = [provider.vector(text) for text in body["input"]]
        if body["model"] == "wide":
            vectors = [vector * 2 for vector in vectors]
        if provider.speaks_base64 and body.get("encoding_format") == "base64":
            vectors = [base64.b64encode(np.asarray(vector, "<f4")).decode() for vector in vectors]
        data = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        return self._send(200, json.dumps({"data": data}))

    def _chat(self, provider, body):
        streamed = body.get("stream")
        if streamed:
            requests, script = provider.chats, provider.chat_script
        elif str(body["messages"][-1]["content"]).startswith("<lines>"):
            requests, script = provider.judgements, provider.judgement_script
        else:
            requests, script = provider.side_calls, provider.side_script
        requests.append(body)
        reply = provider.gate(body) or (
            script.popleft() if script else Reply("Noted." if streamed else _nothing_new(body))
        )
        if isinstance(reply, Refusal):
            return self._refuse(reply)
        if isinstance(reply, Raw):
            return self._raw(reply)
        usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
        if not streamed:
            if reply.wait_for:
                reply.wait_for.wait()
            choice = {"message": {"role": "assistant", "content": reply.text}, "finish_reason": reply.finish_reason}
            return self._send(200, json.dumps({"choices": [choice], "usage": usage}), provider.headers())
        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **provider.headers()})
        for word in re.findall(r"\s*\S+|\s+", reply.text):
            self._event({"choices": [{"index": 0, "delta": {"role": "assistant", "content": word}}]})
            if reply.pause:
                time.sleep(reply.pause)
        for index, (name, arguments) in enumerate(reply.calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            first = {"id": f"call_{len(provider.chats)}_{index}", "type": "function", "function": {"name": name}}
            for piece in (first, *({"function": {"arguments": half}} for half in (text[:5], text[5:]))):
                self._event({"choices": [{"index": 0, "delta": {"tool_calls": [{"index": index, **piece}]}}]})
        if reply.tail:
            self._chunk(reply.tail)
        if reply.reset:
            raise ConnectionError
        if reply.stall:
            provider.closing.wait()
        if reply.finish_reason:
            self._event({"choices": [{"index": 0, "delta": {}, "finish_reason": reply.finish_reason}]})
            self._event({"choices": [], "usage": usage})
            self._chunk("data: [DONE]\n\n")
        return self._chunk("")

    def _raw(self, reply):
        self._begin(200, {"Content-Type": reply.content_type, "Transfer-Encoding": "chunked"})
        for event in reply.events:
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            if isinstance(event, bytes):
                self._chunk(event.decode())
            else:
                self._chunk(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n")
            if reply.pause:
                time.sleep(reply.pause)
        if reply.reset:
            raise ConnectionError
        self._chunk("")

    def _refuse(self, refusal):
        kind = {"Content-Type": "text/html"} if refusal.html else {}
        text = refusal.html or json.dumps(refusal.body or {"error": refusal.error})
        self._send(refusal.status, text, {**kind, **refusal.headers})

    def _send(self, status, text, headers=None):
        data = text.encode()
        self._begin(status, {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})})
        self.wfile.write(data)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _event(self, value):
        self._chunk(f"data: {json.dumps(value)}\n\n")

    def _chunk(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))
