"""A Chat Completions server that streams the same answer at once to every request. It prints its base URL.

A model called `words-N` answers with N words instead, each in an HTTP chunk of its own.
One called `steps-N` calls the tool `look` N times, a step at a time, and then says how many connections that took.
One called `delay-N` waits N milliseconds before it answers.
One called `together-N` answers once N requests are waiting, and starts with all that the user has said.
"""

import json
import threading
import time
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

ANSWER = "You can return anything within 30 days for a full refund. Write to us and we will send you a label."
WORD = "word "


def _sse(events: list[dict[str, Any]]) -> bytes:
    envelope = {"id": "chatcmpl-benchmark", "object": "chat.completion.chunk", "created": 1, "model": "loopback"}
    return "".join(f"data: {data}\n\n" for data in [*(json.dumps(envelope | one) for one in events), "[DONE]"]).encode()


def _stream(text: str) -> bytes:
    words = text.split()
    events: list[dict[str, Any]] = [{"choices": [{"index": 0, "delta": {"content": f"{word} "}}]} for word in words]
    events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    usage = {"prompt_tokens": 200, "completion_tokens": len(words), "total_tokens": 200 + len(words)}
    return _sse([*events, {"choices": [], "usage": usage}])


_barriers: dict[str, threading.Barrier] = {}


def _together(request: dict[str, Any]) -> bytes:
    model = request["model"]
    _barriers.setdefault(model, threading.Barrier(int(model.removeprefix("together-")))).wait(100)
    return _stream(" ".join([*(one["content"] for one in request["messages"] if one["role"] == "user"), ANSWER]))


@cache
def _chunks(words: int) -> list[bytes]:
    """With the fields that OpenAI repeats in every event."""
    envelope = {"id": "chatcmpl-benchmark", "object": "chat.completion.chunk", "created": 1, "model": "words"}
    word = envelope | {"choices": [{"index": 0, "delta": {"content": WORD}, "finish_reason": None}]}
    last = envelope | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    events = [f"data: {data}\n\n".encode() for data in [*[json.dumps(word)] * words, json.dumps(last), "[DONE]"]]
    return [b"%x\r\n%s\r\n" % (len(event), event) for event in [*events, b""]]


# The client ports that each conversation came from, by its first message.
_ports: dict[str, set[int]] = {}


def _step(request: dict[str, Any], port: int) -> bytes:
    messages = request["messages"]
    ports = _ports.setdefault(next(str(one["content"]) for one in messages if one["role"] == "user"), set())
    ports.add(port)
    done = sum(one["role"] == "tool" and "found" in str(one["content"]) for one in messages)
    delta: dict[str, Any] = {"role": "assistant", "content": f"steps={done} connections={len(ports)}"}
    finish = "stop"
    if done < int(request["model"].removeprefix("steps-")):
        function = {"name": "look", "arguments": json.dumps({"item": done})}
        call = {"index": 0, "id": f"call_{done}", "type": "function", "function": function}
        delta, finish = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    events: list[dict[str, Any]] = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": {"prompt_tokens": 200, "completion_tokens": 10, "total_tokens": 210}},
    ]
    return _sse(events)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    body = _stream(ANSWER)

    def handle(self) -> None:
        # A benchmark may kill its client.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        model = request["model"]
        if model.startswith("delay-"):
            time.sleep(int(model.removeprefix("delay-")) / 1000)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        if model.startswith("words-"):
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
            for chunk in _chunks(int(model.removeprefix("words-"))):
                self.wfile.write(chunk)
            return
        body = _step(request, self.client_address[1]) if model.startswith("steps-") else self.body
        body = _together(request) if model.startswith("together-") else body
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 4096
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
