"""Download a document from an address that the agent's author wrote."""

import asyncio
import contextlib
import zlib
from typing import NamedTuple

import httpx

from runner.formats.documents.registry import MAX_DOCUMENT_BYTES, loader_for
from runner.net.client import client_for

_SECONDS = 60
_MOST_REDIRECTS = 5
_HEADERS = {"user-agent": "agentrun", "accept": "*/*", "accept-encoding": "gzip"}
_CONDITIONS = {"etag": "if-none-match", "last-modified": "if-modified-since"}


class DownloadError(Exception):
    """The message says why, as a clause."""


class Download(NamedTuple):
    data: bytes
    loader: str | None
    charset: str | None
    # Headers that ask the site to send it again only if it has changed.
    conditions: dict[str, str]


async def fetch(url: str, conditions: dict[str, str]) -> Download | None:
    """None if it has not changed. Raises NotFetched."""
    try:
        async with asyncio.timeout(_SECONDS):
            return await _follow(httpx.URL(url), conditions)
    except TimeoutError:
        raise DownloadError(f"it took more than {_SECONDS} seconds") from None
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        untrusted = "CERTIFICATE" in str(error)
        raise DownloadError(
            "its certificate is not trusted" if untrusted else "the site could not be reached"
        ) from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError, OverflowError):
        raise DownloadError("the address is not a valid one") from None
    except (httpx.HTTPError, zlib.error):
        raise DownloadError("the site's answer broke off or could not be read") from None


async def _follow(target: httpx.URL, conditions: dict[str, str]) -> Download | None:
    for _ in range(_MOST_REDIRECTS + 1):
        if (target.port or 0) > 65535:
            raise httpx.InvalidURL("no such port")
        # A pool apart from the models', whose requests would pick up a cookie left in the client.
        async with client_for(f"{target.scheme}://{target.netloc.decode()}/#documents") as client:
            request = client.build_request("GET", target, headers=_HEADERS | conditions)
            async with contextlib.aclosing(await client.send(request, stream=True)) as response:
                if response.status_code == 304 and conditions:
                    return None
                if not response.has_redirect_location:
                    return await _download(response)
                target = target.join(response.headers["location"])
    raise DownloadError(f"the site redirected more than {_MOST_REDIRECTS} times")


async def _download(response: httpx.Response) -> Download:
    if not response.is_success:
        raise DownloadError(f"the site answered {response.status_code} {response.reason_phrase}".strip())
    headers = response.headers
    # Unpacked here, because httpx unpacks each piece whole, however large that makes it.
    packed = headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    unpacker, data = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    async for piece in response.aiter_raw():
        data += unpacker.decompress(piece, MAX_DOCUMENT_BYTES + 1 - len(data)) if packed else piece
        if len(data) > MAX_DOCUMENT_BYTES:
            raise DownloadError(f"it is larger than the limit of {MAX_DOCUMENT_BYTES // 2**20} MB")
    kind = headers.get("content-type", "").partition(";")[0].strip().lower()
    loader = loader_for(response.url.path, kind)
    conditions = {ask: value for name, ask in _CONDITIONS.items() if (value := headers.get(name)) and value.isascii()}
    return Download(bytes(data), loader, response.charset_encoding, conditions)
