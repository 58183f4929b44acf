"""Download a document from an address that the agent's author wrote."""

import asyncio
import re
from collections.abc import Mapping
from typing import NamedTuple

import httpx

from runner.formats.documents.registry import MAX_DOCUMENT_BYTES, loader_for
from runner.net.capped_read import DOWNLOAD_HEADERS, MAX_REDIRECTS, media_type_of, read_capped
from runner.net.client import client_for
from runner.net.transport import Unreachable

_SECONDS = 60
_CONDITIONS = {"etag": "if-none-match", "last-modified": "if-modified-since"}


class DownloadError(Exception):
    """A document could not be downloaded. The message says why, as a clause."""


class Download(NamedTuple):
    data: bytes
    loader: str | None
    charset: str | None
    # Headers that ask the site to send it again only if it has changed.
    conditions: dict[str, str]


def without_password(url: str) -> str:
    """A password in the address is not for the model or the reader."""
    return re.sub(r"(?<=://)[^/?#]*@", "", url, count=1)


async def fetch(url: str, conditions: dict[str, str], env: Mapping[str, str]) -> Download | None:
    """The document, or None if the `conditions` say that it has not changed. Raises DownloadError."""
    try:
        async with asyncio.timeout(_SECONDS):
            return await _follow(httpx.URL(url), conditions, env)
    except TimeoutError:
        raise DownloadError(f"it took more than {_SECONDS} seconds") from None
    except Unreachable as error:
        raise DownloadError(f"the site could not be reached. {str(error).removesuffix('.')}") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError, OverflowError):
        raise DownloadError("the address is not a valid one") from None
    except httpx.HTTPError:
        raise DownloadError("the site's answer broke off or could not be read") from None


async def _follow(target: httpx.URL, conditions: dict[str, str], env: Mapping[str, str]) -> Download | None:
    for _ in range(MAX_REDIRECTS + 1):
        # A pool apart from the models', whose requests would pick up a cookie left in the client.
        async with (
            client_for(f"{target.scheme}://{target.netloc.decode()}/#documents", env) as client,
            client.stream("GET", target, headers=DOWNLOAD_HEADERS | conditions) as response,
        ):
            if response.status_code == 304 and conditions:
                return None
            if not response.has_redirect_location:
                return await _download(response)
            target = target.join(response.headers["location"])
    raise DownloadError(f"the site redirected more than {MAX_REDIRECTS} times")


async def _download(response: httpx.Response) -> Download:
    if not response.is_success:
        raise DownloadError(f"the site answered {response.status_code} {response.reason_phrase}".strip())
    if len(data := await read_capped(response, MAX_DOCUMENT_BYTES)) > MAX_DOCUMENT_BYTES:
        raise DownloadError(f"it is larger than the limit of {MAX_DOCUMENT_BYTES // 2**20} MB")
    headers, loader = response.headers, loader_for(response.url.path, media_type_of(response))
    conditions = {ask: value for name, ask in _CONDITIONS.items() if (value := headers.get(name)) and value.isascii()}
    return Download(data, loader, response.charset_encoding, conditions)
