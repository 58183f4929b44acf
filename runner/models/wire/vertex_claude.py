"""Claude on Google's Vertex AI."""

from urllib.parse import quote

from runner.core.model import Request
from runner.models.routes import Route
from runner.models.wire import anthropic
from runner.models.wire.adapter import Post, bearer

reader = anthropic.MessagesReader
amend_request = anthropic.amend_request


def post(route: Route, request: Request) -> Post:
    body, betas = anthropic.body_and_betas(route, request)
    body = {name: value for name, value in body.items() if name != "model"}
    body |= {"anthropic_version": "vertex-2023-10-16", "stream": True}
    headers = bearer(route) | ({"anthropic-beta": ",".join(betas)} if betas else {})
    url = f"{route.base_url}/publishers/anthropic/models/{quote(route.model, safe='@')}:streamRawPredict"
    return Post(url, headers, body)
