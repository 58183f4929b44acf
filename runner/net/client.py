"""The HTTP client factory, and pools that keep connections open between calls."""

import asyncio
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache

import httpx

from runner.net.urls import is_loopback

# One pool looks at every connection for every request, which is quadratic under load. Many small pools are not.
_POOL_SIZE = 10
_CONNECT_SECONDS = 20


@dataclass(eq=False, repr=False)
class _Pool:
    client: httpx.AsyncClient
    in_use: int = 0


class _LoopPools:
    """The pools of one event loop, by base URL. They close when the loop shuts down."""

    def __init__(self) -> None:
        self.by_url: dict[str, list[_Pool]] = {}
        self.closer = self._close_at_shutdown()

    async def _close_at_shutdown(self) -> AsyncGenerator[None, None]:
        # An unfinished async generator is the only shutdown hook that asyncio offers.
        loop = asyncio.get_running_loop()
        try:
            yield
        finally:
            del _pools[loop]
            for pools in self.by_url.values():
                for pool in pools:
                    await pool.client.aclose()


_pools: dict[asyncio.AbstractEventLoop, _LoopPools] = {}


@cache
def ssl_context(secure: bool) -> ssl.SSLContext:
    """The process's one SSL context. Unless `secure`, it trusts nobody: reading the authorities takes 25 ms."""
    return httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def new_client(url: str, *, follow_redirects: bool = False) -> httpx.AsyncClient:
    """A client for the site at `url`, which the caller closes. Most callers borrow one from `client_for`."""
    return httpx.AsyncClient(
        verify=ssl_context(follow_redirects or url.lower().startswith("https:")),
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        limits=httpx.Limits(max_connections=_POOL_SIZE, keepalive_expiry=30),
        follow_redirects=follow_redirects,
        # A proxy cannot reach this machine's own servers.
        trust_env=not is_loopback(url),
    )


def direct_transport(url: httpx.URL) -> httpx.AsyncHTTPTransport:
    """A transport with no proxy, cookies or earlier connections: it connects only to the address in the request."""
    return httpx.AsyncHTTPTransport(verify=ssl_context(url.scheme == "https"))


@asynccontextmanager
async def client_for(base_url: str) -> AsyncIterator[httpx.AsyncClient]:
    """Borrow a client that has a connection to spare. It follows no redirects, so a key cannot be led elsewhere."""
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        _pools[loop] = _LoopPools()
        await anext(_pools[loop].closer)
    pools = _pools[loop].by_url.setdefault(base_url, [])
    pool = next((pool for pool in pools if pool.in_use < _POOL_SIZE), None)
    if pool is None:
        pools.append(pool := _Pool(new_client(base_url)))
    pool.in_use += 1
    try:
        yield pool.client
    finally:
        pool.in_use -= 1
