"""The HTTP client factory, and pools that keep connections open between calls."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from runner.core.network_variables import network_part
from runner.net.transport import CONNECT_SECONDS, POOL_SIZE, Transport


@dataclass(eq=False, repr=False)
class _Pool:
    """A client, and how many requests have borrowed it."""

    client: httpx.AsyncClient
    in_use: int = 0


class _LoopPools:
    """The pools of one event loop, by base URL and network. They close when the loop shuts down."""

    def __init__(self) -> None:
        self.by_url: dict[object, list[_Pool]] = {}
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


def new_client(env: Mapping[str, str], *, follow_redirects: bool = False) -> httpx.AsyncClient:
    """A client on the network that `env` describes, which the caller closes. Most borrow one from `client_for`."""
    timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
    return httpx.AsyncClient(transport=Transport(env), timeout=timeout, follow_redirects=follow_redirects)


def request_blocking(env: Mapping[str, str], method: str, url: str, **options: Any) -> httpx.Response:
    """For an SDK that blocks, on a thread with no event loop."""

    async def request() -> httpx.Response:
        async with new_client(env) as client:
            return await client.request(method, url, **options)

    return asyncio.run(request())


@asynccontextmanager
async def client_for(base_url: str, env: Mapping[str, str]) -> AsyncIterator[httpx.AsyncClient]:
    """Borrow a client that has a connection to spare. It follows no redirects, so a key cannot be led elsewhere."""
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        _pools[loop] = _LoopPools()
        await anext(_pools[loop].closer)
    network = network_part(env)
    pools = _pools[loop].by_url.setdefault((base_url, network), [])
    pool = next((pool for pool in pools if pool.in_use < POOL_SIZE), None)
    if pool is None:
        pools.append(pool := _Pool(new_client(dict(network))))
    pool.in_use += 1
    try:
        yield pool.client
    finally:
        pool.in_use -= 1
