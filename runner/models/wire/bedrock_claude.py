"""Claude on Amazon Bedrock: Messages events inside Amazon's frames."""

import base64
import json
from urllib.parse import quote

from runner.core.events import Emit
from runner.core.model import Request
from runner.models.routes import Route
from runner.models.wire import anthropic
from runner.models.wire.adapter import Post, Reader, bearer
from runner.models.wire.event_stream import FrameSplitter

amend_request = anthropic.amend_request


def post(route: Route, request: Request) -> Post:
    body, betas = anthropic.body_and_betas(route, request)
    body = {name: value for name, value in body.items() if name not in ("model", "stream")}
    body["anthropic_version"] = "bedrock-2023-05-31"
    # Bedrock reads betas only from the body.
    if betas:
        body["anthropic_beta"] = betas
    url = f"{route.base_url}/model/{quote(route.model, safe='')}/invoke-with-response-stream"
    return Post(url, bearer(route), body)


def _unwrap(name: bytes, payload: bytes) -> bytes:
    return base64.b64decode(json.loads(payload)["bytes"], validate=True) if name == b"chunk" else b""


def reader(route: Route, emit: Emit) -> Reader:
    return anthropic.MessagesReader(route, emit, FrameSplitter(route, _unwrap))
