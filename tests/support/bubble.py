"""A visitor to the website's chat, without a browser, and a site of another origin to show the bubble on."""

import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt

from tests.support.serving import eventually

SITE = "https://shop.example"
SECRET = "a-secret-that-only-the-shop-has-0123456789"


def signed(secret=SECRET, algorithm="HS256", **claims):
    """A customer's token. A claim that is None is left out."""
    claims = {"exp": int(time.time()) + 600} | claims
    return jwt.encode({name: value for name, value in claims.items() if value is not None}, secret, algorithm)


class Visitor:
    def __init__(self, server, token=None, *, agent="a", site=SITE, key=None, address=None):
        self.server, self._path = server, f"/channels/{agent}/website"
        self.credentials = {"visitor": key or secrets.token_hex(16), "token": token}
        self.headers = ({"origin": site} if site else {}) | ({"x-forwarded-for": address} if address else {})

    def post(self, route, **body):
        return self.server.request("POST", f"{self._path}/{route}", "", self.headers, json=self.credentials | body)

    def send(self, text, id=None):
        return self.post("messages", text=text, id=id or secrets.token_hex(16))

    def transcript(self):
        response = self.post("transcript")
        assert response.status_code == 200, response.text
        return response.json()

    def entry(self, key):
        return next(one for one in self.transcript()["entries"] if one["id"] == key)

    def say(self, text):
        """The message's entry, once it is no longer being worked on."""
        response = self.send(text)
        assert response.status_code == 202, response.text
        return self.ended(response.json()["id"])

    def ended(self, key):
        return eventually(lambda: (entry := self.entry(key)).get("status") != "working" and entry)

    def rate(self, entry, rating):
        return self.post("rating", position=entry["position"], rating=rating)

    def leave_address(self, address):
        return self.post("address", address=address)

    @contextmanager
    def events(self):
        """An iterator of the stream's events, or the response if it is a refusal."""
        with self.server.stream("POST", f"{self._path}/events", self.headers, json=self.credentials) as response:
            lines = response.iter_lines()
            yield (
                (json.loads(one[6:]) for one in lines if one.startswith("data: ")) if response.is_success else response
            )


class Shop:
    """A site on loopback. Each of `pages` is a path's HTML and headers."""

    def __init__(self):
        pages = self.pages = {}

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                text, headers = pages.get(self.path, ("", {}))
                self.send_response(200)
                for name, value in ({"content-type": "text/html; charset=utf-8"} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def page(self, path, server_url, token=None, *, agent="a", head="", headers=None):
        """Adds a page with the bubble, and returns its address."""
        vouching = f' data-token="{token}"' if token else ""
        script = f'<script src="{server_url}/channels/{agent}/website.js"{vouching} async></script>'
        html = f'<!doctype html><html lang="en"><title>Shop</title>{head}<h1>Shop</h1><a href="/">Home</a>{script}'
        self.pages[path] = html, headers or {}
        return self.origin + path

    def close(self):
        self._server.shutdown()
        self._server.server_close()
