"""One request to a provider whose reply is not streamed, such as for embeddings or speech."""

import asyncio
from collections.abc import Mapping
from typing import Any

import httpx

from runner.core.model import Failure
from runner.core.secrets import redact
from runner.models import failures
from runner.models.retry import provider_retry
from runner.models.routes import Route
from runner.net.client import client_for
from runner.net.transport import Unreachable, why_unreachable


def unreachable(route: Route, error: Exception) -> Failure:
    message = f"Could not reach {route.host} for {route.id}. {why_unreachable(error)}"
    return Failure("network", message, permanent=isinstance(error, Unreachable) and error.permanent)


async def post_with_retry(
    route: Route, url: str, headers: Mapping[str, str], max_wait: float, **content: Any
) -> bytes | Failure:
    """The reply's body. Retries as the agent's `retry` says, unless that means a wait of over `max_wait` seconds."""
    async for retry in provider_retry(route.settings.retry.attempts):
        outcome = await _attempt(route, url, headers, content)
        if not (isinstance(outcome, Failure) and outcome.retryable):
            break
        if outcome.retry_after_seconds is not None:
            retry.wait = outcome.retry_after_seconds
        if retry.wait > max_wait:
            break
    return outcome


async def _attempt(route: Route, url: str, headers: Mapping[str, str], content: dict[str, Any]) -> bytes | Failure:
    secrets = [route.key, *route.extra_headers.values()]
    headers = {"user-agent": "agentrun", **headers, **route.extra_headers}
    try:
        async with (
            asyncio.timeout(route.settings.retry.stall_timeout_ms / 1000 or None),
            client_for(route.base_url, route.env) as client,
        ):
            response = await client.post(url, headers=headers, **content)
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        return unreachable(route, error)
    if response.status_code == 200:
        return response.content
    return failures.from_response(
        route, response.status_code, response.headers, redact(response.text, secrets).encode()
    )
