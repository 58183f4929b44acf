"""Messages from and to a program of the owner's, signed as Standard Webhooks lays down."""

import asyncio
import base64
import json
import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from runner.channels.bridge import ChannelBridge
from runner.channels.intake import Answering
from runner.channels.platform import ButtonPress, ChannelError, ChannelListener, Destination, IncomingMessage
from runner.core.errors import InputError
from runner.core.files import OutputFile
from runner.core.messages import Json
from runner.net.retry import Retry
from runner.server.attachments import text_and_files
from runner.server.auth import HttpError
from runner.server.endpoints import ServerContext, field, invalid, parse_body, read_body, refuse_unknown_fields
from runner.server.webhook_schemes import standard_refusal, standard_signature

_ATTEMPTS, _MAX_WAIT_SECONDS, _SECONDS = 4, 60, 20
_MAX_ID_LENGTH = 200
_MESSAGE_FIELDS = ("sender", "text", "chat", "attachments")
# A program may say in which chat the button was pressed.
_DECISION_FIELDS = ("sender", "approval", "approved", "fingerprint", "chat")
# Without a replyUrl: what goes back in the answer to the request that is being handled.
_replies: ContextVar[list[Json]] = ContextVar("replies")


class Webhook:
    def __init__(self, settings: Json, env: Mapping[str, str]) -> None:
        self._env = env
        secret, self.reply_url = settings["secret"], settings.get("replyUrl")
        self._key = secret.encode()
        with suppress(ValueError):
            if secret.startswith("whsec_"):
                self._key = base64.b64decode(secret[6:] + "==")

    def is_signed(self, headers: Mapping[str, str], body: bytes) -> bool:
        return "webhook-id" in headers and not standard_refusal([self._key], headers, body)

    async def check(self) -> str:
        from runner.net.reach import reach

        return (
            await reach(self.reply_url, self._env)
            if self.reply_url
            else "It only receives, so it has nothing to reach."
        )

    async def listen(self, listener: ChannelListener) -> None:
        # With nowhere to send it, an answer that is owed waits for the program's next request.
        if self.reply_url:
            listener.on_connected("a webhook")
        await asyncio.Event().wait()

    async def fetch_files(self, files: Sequence[Json]) -> list[tuple[str, bytes]]:
        return [(one["name"], base64.b64decode(one["base64"])) for one in files]

    async def post(self, place: Destination, markdown: str) -> None:
        await self._send({"type": "message", "chat": place.chat, "text": markdown})

    async def post_with_files(
        self, place: Destination, markdown: str, files: Sequence[OutputFile], asker: str | None
    ) -> None:
        """The program is told whom they are for, since only it knows who else is in the chat."""
        sent = [
            {"name": name, "mediaType": media_type, "size": len(data), "data": base64.b64encode(data).decode()}
            for name, media_type, data in files
        ]
        whose = {"filesFor": asker} if asker else {}
        await self._send({"type": "message", "chat": place.chat, "text": markdown, "files": sent, **whose})

    async def ask(self, place: Destination, text: str, approval: str) -> Json:
        asked = {"chat": place.chat, "approval": approval}
        await self._send({"type": "approval", **asked, "text": text})
        return asked

    async def settle(self, asked: Json, outcome: str) -> None:
        await self._send({"type": "decided", **asked, "text": outcome})

    async def private_place(self, person: str) -> Destination:
        return Destination(person)

    async def show_typing(self, place: Destination) -> None:
        """A program has no use for it."""

    async def _send(self, message: Json) -> None:
        if not self.reply_url:
            _replies.get().append(message)
            return
        import httpx

        from runner.net.client import client_for
        from runner.net.transport import why_unreachable

        event, body, failure = f"msg_{os.urandom(12).hex()}", json.dumps(message).encode(), ""
        async for retry in Retry(_ATTEMPTS):
            timestamp = str(int(time.time()))
            headers = {"content-type": "application/json", "webhook-id": event, "webhook-timestamp": timestamp}
            headers["webhook-signature"] = standard_signature(self._key, event, timestamp, body).decode()
            try:
                async with client_for(self.reply_url, self._env) as client:
                    response = await client.post(self.reply_url, content=body, headers=headers, timeout=_SECONDS)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                failure = f"could not be reached. {why_unreachable(error).removesuffix('.')}"
                continue
            if response.is_success:
                return
            failure = f"answered with status {response.status_code}"
            if response.status_code < 500 and response.status_code != 429:
                break
            if (asked_for := response.headers.get("retry-after", "")).isdigit():
                retry.wait = min(int(asked_for), _MAX_WAIT_SECONDS)
        raise ChannelError(f"'replyUrl' {failure}.")


def webhook_route(site: ServerContext, bridge_for: Callable[[str, str], Awaitable[ChannelBridge | None]]) -> Route:
    async def handle(request: Request) -> Response:
        bridge = await bridge_for(request.path_params["agent"], "webhook")
        content, hook = await read_body(request, site.max_bytes), bridge and bridge.platform
        # An unknown agent gets the same answer, so that nobody can find out which there are.
        if not (bridge and isinstance(hook, Webhook) and hook.is_signed(request.headers, content)):
            raise HttpError(401, "invalid_signature", "The signature is wrong, or more than five minutes old.")
        body, event = await parse_body(content), request.headers["webhook-id"]
        replies: list[Json] = []
        _replies.set(replies)
        # First against both forms, since the misspelt field may be the one that tells them apart.
        refuse_unknown_fields(body, *dict.fromkeys(_MESSAGE_FIELDS + _DECISION_FIELDS))
        is_decision = bool(body.keys() & {"approval", "approved"})
        refuse_unknown_fields(body, *(_DECISION_FIELDS if is_decision else _MESSAGE_FIELDS))
        answering, is_for_staff = None, False
        if is_decision:
            answering = await _decide(bridge, event, body)
        elif body:
            incoming = _incoming(event, body)
            is_for_staff = await bridge.is_with_staff(incoming)
            answering = await bridge.accept(incoming)
        elif not hook.reply_url:
            await bridge.send_pending()
        if answering and (is_for_staff or not hook.reply_url):
            await asyncio.wait([answering])
            if not hook.reply_url and not answering.cancelled() and (failure := answering.result()):
                raise failure
        return JSONResponse({"messages": replies}, 202 if hook.reply_url else 200)

    return Route("/channels/{agent}/webhook", handle, methods=["POST"])


async def _decide(bridge: ChannelBridge, event: str, body: Json) -> Answering | None:
    approval, approved = field(body, "approval", str), field(body, "approved", bool)
    # A program may send its decisions under the id of the message that led to them.
    press = ButtonPress(
        f"{event} {approval}", _id(body, "sender"), approval, approved, field(body, "fingerprint", str, None)
    )
    try:
        return await bridge.accept_press(press)
    except InputError as refusal:
        raise HttpError(403, "not_decided", str(refusal)) from None


def _incoming(event: str, body: Json) -> IncomingMessage:
    sender, (text, files) = _id(body, "sender"), text_and_files(body)
    attached = [{"name": name, "base64": base64.b64encode(data).decode()} for name, data in files]
    return IncomingMessage(event, sender, Destination(_id(body, "chat") if "chat" in body else sender), text, attached)


def _id(body: Json, name: str) -> str:
    value: str = field(body, name, str)
    if not (0 < len(value) <= _MAX_ID_LENGTH and value.isprintable()):
        raise invalid(f"'{name}' must be one line of up to {_MAX_ID_LENGTH} characters.")
    return value
