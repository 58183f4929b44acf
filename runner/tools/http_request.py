"""Sends a tool's request, with its sign-in, redirects, waits and further pages."""

import contextlib
import json
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import httpx

from runner.core.descriptions import IN_DOUBT
from runner.core.messages import Json
from runner.core.text import count
from runner.engine.run import Run
from runner.engine.tool import ToolError
from runner.net.capped_read import DOWNLOAD_HEADERS, MAX_REDIRECTS
from runner.net.client import client_for
from runner.net.retry import Retry, retry_after
from runner.net.transport import Unreachable
from runner.plugin.tool_declaration import Declaration
from runner.tools.http_response import Answer, StatusError, read_answer
from runner.tools.kinds import READ_METHODS, only_reads
from runner.tools.next_page import PageRequest, first_request, items_at, list_path
from runner.tools.pages import read_pages
from runner.tools.pick import picked_answer
from runner.tools.request_parts import Body, as_form

if TYPE_CHECKING:
    from runner.oauth.sign_in import SignIn

_ATTEMPTS = 4


def json_body(value: Any, media_type: str = "application/json") -> Body:
    return media_type, json.dumps(value, default=str).encode()


def form_body(pairs: list[tuple[str, Any]]) -> Body:
    return "application/x-www-form-urlencoded", as_form(pairs).encode()


async def send(
    tool: Declaration,
    run: Run,
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: Body | None,
    sign_in: "SignIn | None" = None,
    pages: Json | bool | None = None,
    pick: Sequence[str] | None = None,
    *,
    lists_only: bool = False,
) -> Any:
    """Make the request, to a site that the agent's author chose.

    `lists_only` is for `pages` and `pick` that many operations share: an answer that they do not suit is left as it is.
    """
    call = _Call(tool, run, method, headers, sign_in)
    paging = None if not pages or call.writes else {} if pages is True else pages
    with as_tool_errors():
        request = first_request(paging or {}, PageRequest(httpx.URL(url), body))
    answer = await call.fetch(request)
    if paging is not None and (not lists_only or _has_list(paging, answer)):
        with as_tool_errors():
            return await read_pages(tool, paging, pick, request, answer, call.fetch)
    if not pick or answer.text == "":
        return answer.result()
    try:
        return picked_answer(answer.data(), pick)
    except ToolError as error:
        if lists_only:
            return answer.result()
        if call.writes:
            # As an error, it would invite the model to send it again.
            return f"The service accepted the request, so do not repeat it. {error}"
        raise


def _has_list(pages: Json, answer: Answer) -> bool:
    with contextlib.suppress(ToolError):
        data = answer.data()
        # What has an id is one item, even with a list in it.
        is_item = isinstance(data, dict) and "id" in data and "items" not in pages
        return items_at(list_path(pages, data), data) is not None and not is_item
    return not answer.is_whole


class _Call:
    """The requests of one call of a tool. A write is sent again only if its token was refused, so it did nothing."""

    def __init__(
        self, tool: Declaration, run: Run, method: str, headers: Mapping[str, str], sign_in: "SignIn | None"
    ) -> None:
        self._tool, self._run, self._method, self._headers, self._sign_in = tool, run, method, headers, sign_in
        self._deadline = time.monotonic() + tool.timeout_seconds
        self.writes = not only_reads(method, tool.settings)

    async def fetch(self, request: PageRequest, page_number: int = 1) -> Answer:
        own = DOWNLOAD_HEADERS | ({"content-type": request.body[0]} if request.body else {})
        if self._method not in READ_METHODS:
            # With the first page's key, a service would give the first page again.
            own["idempotency-key"] = self._run.idempotency_key + (f"-{page_number}" if page_number > 1 else "")
        headers, retry = own | dict(self._headers), Retry(1 if self.writes else _ATTEMPTS)
        while True:
            await anext(retry)
            try:
                return await self._signed_in(request, headers)
            except StatusError as error:
                wait = retry_after(error.headers) if error.code in (429, 503) else None
                if wait is None:
                    raise
                if retry.is_last or time.monotonic() + wait >= self._deadline:
                    seconds = count(math.ceil(wait), "second")
                    raise ToolError(f"The service asks to wait {seconds} before another request. {error}") from None
                retry.wait = wait

    async def _signed_in(self, request: PageRequest, headers: dict[str, str]) -> Answer:
        if not (sign_in := self._sign_in):
            return await self._following_redirects(request, headers)
        token = await sign_in.token()
        if not sign_in.covers(str(request.url)):
            raise ToolError(f"Nothing was sent: the sign-in is not for {_origin(request.url)}.")
        try:
            return await self._following_redirects(request, headers | sign_in.headers(token))
        except StatusError as error:
            if error.code != 401:
                raise
        return await self._following_redirects(request, headers | sign_in.headers(await sign_in.token(rejected=token)))

    async def _following_redirects(self, request: PageRequest, headers: dict[str, str]) -> Answer:
        sent = {name.encode(): value.strip().encode(errors="replace") for name, value in headers.items()}
        target, origin, method = request.url, _origin(request.url), self._method
        with as_tool_errors(writes=self.writes):
            # A pool apart from the models', whose requests would pick up a cookie left in the client.
            async with client_for(f"{origin}/#tools", self._tool.definition.env) as client:
                for _ in range(MAX_REDIRECTS + 1):
                    # Unlike one that the client builds, this request takes no cookies from it.
                    one = httpx.Request(method, target, headers=sent, content=request.body and request.body[1])
                    async with contextlib.aclosing(await client.send(one, stream=True)) as response:
                        client.cookies.clear()
                        if not response.has_redirect_location:
                            return await read_answer(response, self._tool.definition.secrets)
                        target = target.join(response.headers["location"])
                    if method not in READ_METHODS:
                        raise ToolError(
                            f"The service answered {response.status_code}, a redirect, which is not followed after a "
                            f"{method}. It {IN_DOUBT}, so do not repeat it."
                        )
                    if (other := _origin(target)) != origin:
                        raise ToolError(f"The service redirects to another site, {other}, which is not followed.")
        raise ToolError(f"The service redirected more than {MAX_REDIRECTS} times.")


@contextlib.contextmanager
def as_tool_errors(*, writes: bool = False) -> Iterator[None]:
    """Turn httpx's errors into ToolErrors, without its messages, which may quote an address with a key in it."""
    try:
        yield
    except Unreachable as error:
        raise ToolError(f"Nothing was sent to the site: it could not be reached. {error}") from None
    except (httpx.InvalidURL, UnicodeError, OverflowError):
        raise ToolError("The address is too long, or is not a valid one.") from None
    except httpx.HTTPError:
        doubt = f" It {IN_DOUBT}, so do not repeat it." if writes else ""
        raise ToolError(f"The site's answer broke off or could not be read.{doubt}") from None


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"
