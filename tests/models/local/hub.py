"""A stand-in for the model hub, and for the separate storage that it redirects to."""

import contextlib
import hashlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    at_storage: bool


class Hub:
    def __init__(self):
        self.repos = {}
        self.status_of = {}
        self.requests = []
        # What to do with the next downloads of weights, in order: "hold" or "drop" half way, "garble" or "restart".
        self.mishaps = []
        self.claimed_size = None
        self.holding, self.release = threading.Event(), threading.Event()
        self._servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Handler) for _ in range(2)]
        self.url, self.storage_url = (f"http://127.0.0.1:{server.server_port}" for server in self._servers)
        for server in self._servers:
            server.hub, server.is_storage = self, server is self._servers[1]
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def downloads(self):
        """The requests for the content of weights."""
        return [seen for seen in self.requests if seen.at_storage and seen.method == "GET"]

    def close(self):
        self.release.set()
        while self._servers:
            server = self._servers.pop()
            server.shutdown()
            server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        hub, path = self.server.hub, unquote(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        hub.requests.append(Seen(self.command, path, headers, self.server.is_storage))
        repo, _, name = path.removeprefix("/api/models")[1:].partition("/resolve/main/")
        if repo in hub.status_of or repo not in hub.repos:
            return self._send(hub.status_of.get(repo, 401))
        if not name:
            return self._send(200, json.dumps({"siblings": [{"rfilename": n} for n in hub.repos[repo]]}).encode())
        content = hub.repos[repo][name]
        if self.server.is_storage:
            return self._send_weights(hub, content)
        if not name.endswith((".gguf", ".safetensors")):
            return self._send(200, content, {"etag": f'"{hashlib.sha1(content).hexdigest()}"'})
        facts = {
            "x-linked-etag": f'"{hashlib.sha256(content).hexdigest()}"',
            "x-linked-size": hub.claimed_size or len(content),
        }
        return self._send(302, headers={"location": hub.storage_url + self.path, **facts})

    do_HEAD = do_GET

    def _send_weights(self, hub, content):
        mishap = hub.mishaps.pop(0) if hub.mishaps and self.command == "GET" else None
        start = 0 if mishap == "restart" else int(self.headers.get("range", "bytes=0-")[6:-1])
        body = content[start:-1] + bytes([content[-1] ^ (mishap == "garble")])
        # Like the real storage, it has a tag that looks like a checksum and is not one.
        self._start(206 if start else 200, len(body), {"etag": f'"{"a" * 64}"'})
        if self.command == "HEAD":
            return
        self.wfile.write(body[: len(body) // 2])
        if mishap == "hold":
            hub.holding.set()
            hub.release.wait(60)
        if mishap != "drop":
            self.wfile.write(body[len(body) // 2 :])

    def _send(self, status, body=b"", headers=None):
        self._start(status, len(body), headers or {})
        if self.command == "GET":
            self.wfile.write(body)

    def _start(self, status, length, headers):
        self.send_response(status)
        for name, value in (headers | {"content-length": length}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *args):
        pass
