"""Download a document from an address that the agent's author wrote."""

import asyncio
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import httpx

from runner.formats.documents.registry import MAX_DOCUMENT_BYTES, loader_for
from runner.net.capped_read import DOWNLOAD_HEADERS, MAX_REDIRECTS, media_type_of, read_capped
from runner.net.client import client_for
from runner.net.transport import Unreachable

USER_AGENT = DOWNLOAD_HEADERS["user-agent"]
_SECONDS = 60
_CONDITIONS = {"etag": "if-none-match", "last-modified": "if-modified-since"}
_FILE_NAME = re.compile(r"""filename\*?=\s*"?([^";]+)""", re.IGNORECASE)
TOO_MANY_REDIRECTS = f"the site redirected more than {MAX_REDIRECTS} times"


class DownloadError(Exception):
    """A document could not be downloaded. The message says why, as a clause."""

    def __init__(self, message: str, status: int = 0, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers or {}


class BrokenAnswer(DownloadError):
    """As when a server closes a connection just as it is used again."""


class Redirect(NamedTuple):
    target: str
    is_permanent: bool


class Download(NamedTuple):
    data: bytes
    loader: str | None
    charset: str | None
    # Headers that ask the site to send it again only if it has changed.
    conditions: dict[str, str]
    # Where it was found, after any redirect.
    address: str
    # Its X-Robots-Tag headers.
    robots: list[str]


# Takes a download's loader and media type, and says whether its body is wanted.
Wanted = Callable[[str | None, str], bool]


def without_password(url: str) -> str:
    """A password in the address is not for the model or the reader."""
    return re.sub(r"(?<=://)[^/?#]*@", "", url, count=1)


async def fetch(url: str, conditions: dict[str, str], env: Mapping[str, str]) -> Download | None:
    """The document, or None if the `conditions` say that it has not changed. Raises DownloadError."""
    deadline = asyncio.get_running_loop().time() + _SECONDS
    for _ in range(MAX_REDIRECTS + 1):
        if not isinstance(answer := await request(url, conditions, env, deadline=deadline), Redirect):
            return answer
        url = answer.target
    raise DownloadError(TOO_MANY_REDIRECTS)


async def request(
    url: str,
    conditions: dict[str, str],
    env: Mapping[str, str],
    *,
    wanted: Wanted | None = None,
    deadline: float | None = None,
) -> Download | Redirect | None:
    """As `fetch`, but one request. A download that is not `wanted` has no data and no loader."""
    try:
        target = httpx.URL(url)
        # A pool apart from the models', whose requests would pick up a cookie left in the client.
        async with (
            asyncio.timeout_at(deadline or asyncio.get_running_loop().time() + _SECONDS),
            client_for(f"{target.scheme}://{target.netloc.decode()}/#documents", env) as client,
            client.stream("GET", target, headers=DOWNLOAD_HEADERS | conditions) as response,
        ):
            if response.status_code == 304 and conditions:
                # This keeps the connection for the next request, unless the server may send a body after all.
                if "transfer-encoding" not in response.headers and response.headers.get("content-length", "0") == "0":
                    await response.aread()
                return None
            if response.has_redirect_location:
                return Redirect(str(target.join(response.headers["location"])), response.status_code in (301, 308))
            return await _download(response, wanted)
    except TimeoutError:
        raise DownloadError(f"it took more than {_SECONDS} seconds") from None
    except Unreachable as error:
        raise DownloadError(f"the site could not be reached. {str(error).removesuffix('.')}") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError, OverflowError):
        raise DownloadError("the address is not a valid one") from None
    except httpx.HTTPError:
        raise BrokenAnswer("the site's answer broke off or could not be read") from None


async def _download(response: httpx.Response, wanted: Wanted | None) -> Download:
    headers, status, media_type = response.headers, response.status_code, media_type_of(response)
    if not response.is_success:
        raise DownloadError(
            f"the site answered {status} {httpx.codes.get_reason_phrase(status)}".strip(), status, headers
        )
    name = _FILE_NAME.search(headers.get("content-disposition", ""))
    loader = (name and loader_for(name[1], media_type)) or loader_for(response.url.path, media_type)
    if wanted and not wanted(loader, media_type):
        data, loader = b"", None
    elif len(data := await read_capped(response, MAX_DOCUMENT_BYTES)) > MAX_DOCUMENT_BYTES:
        raise DownloadError(f"it is larger than the limit of {MAX_DOCUMENT_BYTES // 2**20} MB", status)
    conditions = {ask: value for name, ask in _CONDITIONS.items() if (value := headers.get(name)) and value.isascii()}
    address = without_password(str(response.url))
    return Download(data, loader, response.charset_encoding, conditions, address, headers.get_list("x-robots-tag"))
