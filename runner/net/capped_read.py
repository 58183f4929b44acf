"""Reads an HTTP response's body up to a limit on its size."""

import zlib

import httpx

MAX_REDIRECTS = 5
# For every request whose response goes to `read_capped`, which can unpack nothing but gzip.
DOWNLOAD_HEADERS = {"user-agent": "agentrun", "accept": "*/*", "accept-encoding": "gzip"}


async def read_capped(response: httpx.Response, max_bytes: int) -> bytes:
    """The body of a streamed response. A result longer than `max_bytes` means that the rest was left unread."""
    # Unpacked here, because httpx unpacks each piece whole, however large that makes it.
    packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    unpacker, data = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    try:
        async for piece in response.aiter_raw():
            data += unpacker.decompress(piece, max_bytes + 1 - len(data)) if packed else piece
            if len(data) > max_bytes:
                break
    except zlib.error as error:
        raise httpx.DecodingError(str(error)) from None
    return bytes(data)


def media_type_of(response: httpx.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()
