"""A help site on loopback, which counts what it is asked."""

import contextlib
import hashlib
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urljoin


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    media_type: str = "text/html; charset=utf-8"


def page(title, text="", *links, head=""):
    anchors = "".join(f'<p>See <a href="{link}">more</a>.</p>' for link in links)
    return f"<!doctype html><title>{title}</title>{head}<main><h1>{title}</h1><p>{text}</p>{anchors}</main>"


def redirect(location, status=301):
    return Reply("", status, {"location": location})


class Website:
    """`pages` maps a path to HTML, a Reply, or a function that gives one. `instead` may answer before them."""

    def __init__(self, tls=None):
        self.pages, self.instead, self.sends_etags = {}, lambda path: None, True
        # (path, status, time), in order.
        self.requests = []
        self.most_at_once = self._at_once = 0
        self._lock = threading.Lock()
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def do_GET(self):
                status, headers, body = site._answer(self.path, self.headers)
                with contextlib.suppress(OSError):
                    self.send_response(status)
                    for name, value in (headers | {"content-length": len(body)}).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *args: None
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def _answer(self, path, asked):
        with self._lock:
            self._at_once += 1
            self.most_at_once, self.last_headers, began = max(self.most_at_once, self._at_once), asked, time.monotonic()
        reply = self.instead(path) or self.pages.get(path, Reply("No such page.", 404))
        reply = reply() if callable(reply) else reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        status, headers = reply.status, {"content-type": reply.media_type} | reply.headers
        if self.sends_etags and status == 200:
            headers["etag"] = f'"{hashlib.sha256(body).hexdigest()[:12]}"'
            if asked.get("if-none-match") == headers["etag"]:
                status, body = 304, b""
        with self._lock:
            self._at_once -= 1
            self.requests.append((path, status, began))
        return status, headers, body

    def sitemap(self, paths, root="urlset"):
        """`paths` may map each to its lastmod."""
        tag, dates = "url" if root == "urlset" else "sitemap", paths if isinstance(paths, dict) else {}
        entries = "".join(
            f"<{tag}><loc>{urljoin(self.origin, path)}</loc><lastmod>{dates.get(path, '')}</lastmod></{tag}>"
            for path in paths
        )
        text = f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'
        return Reply(text, media_type="application/xml")

    def robots(self, text):
        self.pages["/robots.txt"] = Reply(text, media_type="text/plain")

    def asked(self, status=None):
        """The paths that were asked for since the last call."""
        requests, self.requests = self.requests, []
        return sorted(path for path, answered, _ in requests if status in (None, answered))

    def close(self):
        self._server.shutdown()
        self._server.server_close()
