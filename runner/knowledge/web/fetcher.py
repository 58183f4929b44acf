"""Makes a crawl's requests as a site wants them made: within robots.txt, and no faster than it allows."""

import asyncio
import math
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from protego import Protego

from runner.knowledge.web.download import (
    TOO_MANY_REDIRECTS,
    USER_AGENT,
    BrokenAnswer,
    Download,
    DownloadError,
    Redirect,
    Wanted,
    request,
)
from runner.knowledge.web.scope import Scope, page_key, split_address
from runner.net.capped_read import MAX_REDIRECTS
from runner.net.retry import Retry, retry_after

_CONCURRENCY, _ATTEMPTS, _MAX_WAIT_SECONDS = 4, 4, 60
_MAX_ROBOTS_BYTES = 500 * 1024


class SiteUnavailable(Exception):
    """The crawl cannot go on. The message says why, as a clause."""


class Fetcher:
    """It asks for nothing outside the origin of its `scope`, but for a robots.txt that has moved to https or www."""

    def __init__(self, scope: Scope, written: str, env: Mapping[str, str]) -> None:
        self.scope, self._env = scope, env
        self._login = urlsplit(written).netloc.rpartition("@")[0]
        self._robots = Protego.parse("")
        self._delay = self._next_start = 0.0
        self.has_read_robots = False
        self._one_at_a_time, self._is_throttled = asyncio.Lock(), False

    @property
    def concurrency(self) -> int:
        return 1 if self._delay or self._is_throttled else _CONCURRENCY

    @property
    def sitemaps(self) -> list[str]:
        return list(self._robots.sitemaps)

    def allows(self, address: str) -> bool:
        return self._robots.can_fetch(address, USER_AGENT)

    async def read_robots(self) -> None:
        """As RFC 9309 has it, a missing file allows everything, and a server's fault allows nothing."""
        try:
            answer = await self.get(f"{self.scope.origin}/robots.txt", {}, follows_any=True)
            if isinstance(answer, Redirect) and self.scope.moved_to(answer.target):
                answer = await self._request(answer.target, {}, None)
        except DownloadError as error:
            if not 400 <= error.status < 500:
                why = f"{error} when asked for its robots.txt" if error.status else str(error)
                raise SiteUnavailable(why) from None
            answer = None
        data = answer.data[:_MAX_ROBOTS_BYTES] if isinstance(answer, Download) else b""
        self._robots = Protego.parse(data.decode("utf-8-sig", errors="replace"))
        self.has_read_robots = True
        delay = self._robots.crawl_delay(USER_AGENT) or 0
        self._delay = delay if math.isfinite(delay) and delay > 0 else 0
        self._next_start = time.monotonic() + self._delay

    async def get(
        self, address: str, conditions: dict[str, str], wanted: Wanted | None = None, *, follows_any: bool = False
    ) -> Download | Redirect | None:
        """Follows a redirect to another spelling of the page or, with `follows_any`, to anywhere on the origin."""
        for _ in range(MAX_REDIRECTS + 1):
            answer = await self._request(address, conditions, wanted)
            if not isinstance(answer, Redirect) or not (parts := split_address(answer.target)):
                return answer
            target = parts.geturl()
            is_near = follows_any or page_key(target) == page_key(address)
            if not (is_near and target.startswith(f"{self.scope.origin}/") and self.allows(target)):
                return answer
            address = target
        raise DownloadError(TOO_MANY_REDIRECTS, 308)

    async def _request(
        self, address: str, conditions: dict[str, str], wanted: Wanted | None
    ) -> Download | Redirect | None:
        url = address.replace("://", f"://{self._login}@", 1) if self._login else address
        async for retry in Retry(_ATTEMPTS):
            await self._wait_for_turn()
            try:
                return await request(url, conditions, self._env, wanted=wanted)
            except BrokenAnswer:
                if retry.attempt > 1:
                    raise
                retry.wait = 0
            except DownloadError as error:
                asked = retry_after(error.headers) if error.status in (429, 503) else None
                if asked is None and error.status != 429:
                    raise
                wait = retry.wait if asked is None else asked
                if retry.is_last or wait > _MAX_WAIT_SECONDS:
                    raise SiteUnavailable(f"{error}, and asked to be visited later") from None
                # The other requests wait too.
                self._is_throttled, retry.wait = True, 0
                self._next_start = max(self._next_start, time.monotonic() + wait)
        raise AssertionError

    async def _wait_for_turn(self) -> None:
        async with self._one_at_a_time:
            while (wait := self._next_start - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._next_start = time.monotonic() + self._delay
