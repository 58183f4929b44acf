"""A stand-in for a model provider, on loopback. It is the only thing that tests fake."""

import contextlib
import json
import socket
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    """`parts` are bytes to send, or a threading.Event or a number of seconds to wait for."""

    parts: list
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})
    hang_up: bool = False


@dataclass
class Received:
    path: str
    headers: dict
    body: dict
    client_port: int

    @property
    def system(self):
        return next((m["content"] for m in self.body["messages"] if m["role"] == "system"), None)

    @property
    def said(self):
        """The conversation without the system prompt, as (role, content) pairs."""
        return [(m["role"], m["content"]) for m in self.body["messages"] if m["role"] != "system"]


def sse(event):
    return b"data: " + json.dumps(event, ensure_ascii=False).encode() + b"\n\n"


def delta(**fields):
    return sse({"choices": [{"index": 0, "delta": fields}]})


def ending(finish="stop", prompt_tokens=10, completion_tokens=5):
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}
    return [
        sse({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}),
        sse({"choices": [], "usage": usage}),
        b"data: [DONE]\n\n",
    ]


def says(*pieces, finish="stop"):
    """A Chat Completions stream. A piece that is not text is a pause."""
    return Answer([delta(content=p) if isinstance(p, str) else p for p in pieces] + ending(finish))


def calls(*named_arguments, text=None, finish="tool_calls"):
    """A Chat Completions stream that asks for tools, each given as (name, arguments)."""
    parts = [delta(content=text)] if text else []
    for index, (name, arguments) in enumerate(named_arguments):
        function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
        parts.append(delta(tool_calls=[{"index": index, "id": f"call_{index}", "function": function}]))
    return Answer(parts + ending(finish))


def claude_says(*blocks, stop="end_turn"):
    """A Messages stream. A block is text, or a pair of its start and its deltas."""
    events = [{"type": "message_start", "message": {"usage": {"input_tokens": 10, "output_tokens": 1}}}]
    for index, block in enumerate(blocks):
        if isinstance(block, str):
            block = ({"type": "text", "text": ""}, [{"type": "text_delta", "text": block}])
        events.append({"type": "content_block_start", "index": index, "content_block": block[0]})
        events += [{"type": "content_block_delta", "index": index, "delta": piece} for piece in block[1]]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}})
    return Answer([sse(event) for event in [*events, {"type": "message_stop"}]])


def fails(status, body=None, **headers):
    body = {"error": {"message": "It went wrong."}} if body is None else body
    kind = "text/html" if isinstance(body, str) else "application/json"
    headers = {"content-type": kind} | {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer([(body if isinstance(body, str) else json.dumps(body)).encode()], status, headers)


class Provider:
    """Gives the queued answers in order, and then `otherwise`. An answer may be a function of the request."""

    def __init__(self):
        self.requests = []
        self.otherwise = says("Hello.")
        self._answers = deque()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def will(self, *answers):
        self._answers.extend(answers)

    @property
    def last(self):
        return self.requests[-1]

    def close(self):
        if self._closing.is_set():
            return
        self._closing.set()
        # This wakes the thread at once, where `serve_forever` would poll.
        socket.create_connection(self._server.server_address).close()
        self._accepting.join()
        self._server.server_close()

    def _accept(self):
        while not self._closing.is_set():
            self._server.handle_request()

    def _answer(self, request):
        self.requests.append(request)
        answer = self._answers.popleft() if self._answers else self.otherwise
        return answer(request) if callable(answer) else answer


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        provider = self.server.provider
        length = int(self.headers.get("content-length", 0))
        if len(content := self.rfile.read(length)) < length or (self.command == "POST" and not self.headers):
            raise ConnectionError("the client was killed before its request was whole")
        body = json.loads(content or "null")
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = provider._answer(Received(self.path, headers, body, self.client_address[1]))
        self.send_response(answer.status)
        for name, value in (answer.headers | {"transfer-encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        for part in answer.parts:
            if isinstance(part, threading.Event):
                part.wait(60)
            elif not isinstance(part, bytes):
                provider._closing.wait(part)
            elif part:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        if answer.hang_up:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST

    def log_message(self, *args):
        pass
