"""The retry loop, with exponential backoff."""

import asyncio
import math
import random
import time
from collections.abc import Mapping
from typing import Self


class Retry:
    """`async for retry in Retry(4)` runs its body up to four times, and sleeps between them. Leave the loop to stop.

    The body may set `retry.wait`, the seconds before the next attempt, to what a server asked for.
    """

    def __init__(
        self, attempts: float = math.inf, first_wait: float = 1, max_wait: float = math.inf, jitter: float = 0
    ) -> None:
        self._attempts, self._first_wait, self._max_wait, self._jitter = attempts, first_wait, max_wait, jitter
        self.attempt, self.wait = 0, 0.0

    @property
    def is_last(self) -> bool:
        return self.attempt >= self._attempts

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Self:
        if self.attempt:
            if self.is_last:
                raise StopAsyncIteration
            await asyncio.sleep(self.wait)
        backoff = min(self._first_wait * 2 ** min(self.attempt, 10), self._max_wait)
        self.attempt, self.wait = self.attempt + 1, backoff * random.uniform(1 - self._jitter, 1)
        return self


def retry_after(headers: Mapping[str, str], otherwise: float | None = None) -> float | None:
    """The seconds that a response asks its client to wait."""
    from email.utils import mktime_tz, parsedate_tz

    for header, seconds_each in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(header, "")
        try:
            seconds = float(value) * seconds_each
        except ValueError:
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time.time() if date else math.nan
        if math.isfinite(seconds):
            return max(seconds, 0)
    return otherwise
