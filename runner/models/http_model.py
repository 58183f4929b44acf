"""One model call over HTTP, for any wire protocol."""

import asyncio
import json
import re
from collections.abc import AsyncIterable, Awaitable, Callable
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING

import httpx

from runner.core.events import Emit, notice
from runner.core.model import Failure, Reply, Request, current_attempts
from runner.core.secrets import redact
from runner.core.text import count
from runner.models import failures
from runner.models.post import unreachable
from runner.models.request_adapter import prepare
from runner.models.retry import OutputWatch
from runner.models.routes import Route
from runner.models.stall_timeout import StallTimeout
from runner.models.tool_images import has_tool_images, without_tool_images
from runner.models.wire import adapter_for
from runner.models.wire.adapter import Adapter, Post, Reader
from runner.net.client import client_for
from runner.net.transport import Unreachable

if TYPE_CHECKING:
    from runner.models.clouds.auth import CloudAuth

MAX_REPLY_BYTES = 200_000_000
_MAX_ERROR_BODY_BYTES = 1_000_000
_MAX_AMENDMENTS = 3
# After the last event, a server that ends its response this soon leaves a connection that can be used again.
_SECONDS_TO_FINISH = 0.25
# Takes a prepared request in place of the provider's live service, as a batch does.
current_sender: ContextVar[Callable[[Route, Request], Awaitable[Reply]] | None] = ContextVar("sender", default=None)


def _cloud_auth(route: Route) -> "CloudAuth | None":
    from runner.models.clouds.aws import AwsAuth
    from runner.models.clouds.google import GoogleAuth

    classes: dict[str | None, type[AwsAuth | GoogleAuth]] = {"aws": AwsAuth, "google": GoogleAuth}
    return classes[cloud](route) if (cloud := route.provider.cloud) in classes else None


def _body_of(response: httpx.Response) -> AsyncIterable[bytes]:
    """httpx's decoding costs a tenth of a chunk's time, even when there is nothing to decode."""
    if "content-encoding" in response.headers or not isinstance(response.stream, httpx.AsyncByteStream):
        return response.aiter_bytes()
    return response.stream


class HttpModel:
    def __init__(self, route: Route) -> None:
        self.route = self._accepted_route = route
        has_key = route.key or "authorization" in route.extra_headers
        self._auth = _cloud_auth(route) if route.provider.cloud and not has_key else None
        self.id = route.id

    async def call(self, request: Request, emit: Emit) -> Reply:
        route, output = self.route, OutputWatch(emit)
        try:
            request = prepare(route, request, emit)
        except failures.ProviderFailed as error:
            return Reply.failed(route.id, error.failure)
        route = self._accepted_route
        reply = await self._attempt(route, request, output.emit)
        if not reply.error or output.began:
            return reply
        return await self._amend_and_retry(route, request, reply, output)

    async def _amend_and_retry(self, route: Route, request: Request, reply: Reply, output: OutputWatch) -> Reply:
        """Asks differently for what a server has just rejected, if its error says how."""
        from runner.models.route_amendments import amend_route, explain

        is_reworded = False
        for _ in range(_MAX_AMENDMENTS):
            if not reply.error or output.began:
                break
            amend_request = getattr(_adapter(route), "amend_request", None)
            if amended := amend_route(route, reply.error):
                route = amended
            elif amend_request and not is_reworded and (reworded := amend_request(route, request, reply.error)):
                request, is_reworded = reworded, True
            elif _may_be_about_images(route, reply.error) and has_tool_images(request.messages):
                output.emit(notice(f"{route.id} refused a request with a tool's images, so it is asked without them."))
                request = replace(request, messages=without_tool_images(request.messages))
            else:
                break
            reply = await self._attempt(route, request, output.emit)
        if reply.error:
            return replace(reply, error=explain(self.route, route, reply.error))
        # A cap that fits depends on the conversation, so only the protocol is remembered.
        # A batched call is made again in each round, and must then make the same requests.
        if not current_sender.get():
            self._accepted_route = replace(self.route, protocol=route.protocol)
        return reply

    async def _attempt(self, route: Route, request: Request, emit: Emit) -> Reply:
        if send := current_sender.get():
            return await send(route, request)
        reader = _adapter(route).reader(route, emit)
        stall_seconds = route.settings.retry.stall_timeout_ms / 1000
        failure, attempts = None, current_attempts.get()
        if attempts:
            attempts.in_flight.append(reader)
        try:
            async with asyncio.timeout(None) as deadline:
                stall_timeout = StallTimeout(route.id, stall_seconds, deadline, emit)
                try:
                    await self._exchange(route, request, reader, stall_timeout, deadline)
                finally:
                    stall_timeout.stop()
        except failures.ProviderFailed as error:
            failure = error.failure
        except TimeoutError:
            if not reader.closed:
                message = (
                    f"{route.id} stalled: it sent nothing for {count(stall_seconds, 'second')} (retry.stallTimeoutMs)."
                )
                failure = Failure("network", message)
        except (Unreachable, httpx.InvalidURL) as error:
            failure = unreachable(route, error)
        except httpx.HTTPError:
            failure = None if reader.closed else failures.cut_off(route)
        if attempts:
            attempts.in_flight.remove(reader)
        if failure is None and not reader.complete:
            failure = failures.cut_off(route)
        reply = reader.reply(
            failure and replace(failure, message=redact(failure.message, [route.key, *route.extra_headers.values()]))
        )
        if attempts and reader.started and failure and failure.kind == "network":
            attempts.broken_off.append(reply)
        return reply

    async def _exchange(
        self, route: Route, request: Request, reader: Reader, stall_timeout: StallTimeout, deadline: asyncio.Timeout
    ) -> None:
        post = _adapter(route).post(route, request)
        content = json.dumps(post.body | route.settings.custom_params, separators=(",", ":")).encode()
        headers, secrets = headers_of(route, post), [route.key]
        if self._auth and (auth := await self._auth.authenticate(post.url, headers, content)):
            route = replace(route, key_source=auth.source)
            headers |= auth.headers
            secrets += auth.secrets
        async with (
            client_for(route.base_url, route.env) as client,
            client.stream("POST", post.url, content=content, headers=headers) as response,
        ):
            other_body, size = bytearray(), 0
            async for chunk in _body_of(response):
                stall_timeout.reset()
                if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                    message = f"The reply from {route.id} is larger than the limit of {MAX_REPLY_BYTES // 10**6} MB."
                    raise failures.ProviderFailed(Failure("unknown", message))
                if response.status_code == 200 and not reader.closed:
                    reader.feed(chunk)
                    if reader.closed:
                        stall_timeout.stop()
                        deadline.reschedule(asyncio.get_running_loop().time() + _SECONDS_TO_FINISH)
                if not reader.started:
                    other_body += chunk
                    if size > _MAX_ERROR_BODY_BYTES and response.status_code != 200:
                        break
            if response.status_code == 200:
                reader.end()
                # An empty body, or one that ends inside its first event, is a stream that was cut off.
                if reader.started or not other_body or other_body.lstrip().startswith((b"data:", b"event:", b":")):
                    return
                if reader.read_whole(bytes(other_body)):
                    return
            # Hidden before the message is shortened, which could leave the first half of a long token.
            body = redact(other_body.decode(errors="replace"), secrets).encode()
            # Some providers answer with an error where others would stream a refusal.
            if (read_rejection := getattr(reader, "read_rejection", None)) and read_rejection(body):
                return
            raise failures.ProviderFailed(failures.from_response(route, response.status_code, response.headers, body))


def _may_be_about_images(route: Route, failure: Failure) -> bool:
    """Whether the model may have failed because it cannot see, or cannot read one. Servers word that in many ways."""
    is_rejected = failure.kind == "invalidRequest" and not failure.is_too_long
    is_named = bool(re.search(r"(?i)\b(image|vision|multi-?modal)", failure.message.replace(route.model, "")))
    return (is_rejected or is_named) if route.info.vision is None else (is_rejected and is_named)


def _adapter(route: Route) -> Adapter:
    # Azure's protocols are OpenAI's in all but its address, its key and its content filter.
    return adapter_for(replace(route, protocol="azure") if route.provider.cloud == "azure" else route)


def headers_of(route: Route, post: Post) -> dict[str, str]:
    headers = {"content-type": "application/json", "user-agent": "agentrun", **post.headers, **route.extra_headers}
    if "anthropic-beta" in post.headers:
        # The body depends on the adapter's own betas, so written ones are added to them.
        betas = (beta.strip() for beta in f"{post.headers['anthropic-beta']},{headers['anthropic-beta']}".split(","))
        headers["anthropic-beta"] = ",".join(dict.fromkeys(filter(None, betas)))
    return headers
