"""A limit on how often each caller may do something."""

import math
import time

_MAX_CALLERS = 100_000


class RateLimiter:
    """A token bucket for each caller, which holds a minute's requests and refills evenly."""

    def __init__(self) -> None:
        self._left: dict[str, tuple[float, float]] = {}

    def retry_after(self, caller: str, per_minute: int) -> int:
        """The seconds that the caller must wait. With 0, the request is allowed and counted."""
        now = time.monotonic()
        left, then = self._left.pop(caller, (per_minute, now))
        left = min(per_minute, left + (now - then) * per_minute / 60)
        if len(self._left) >= _MAX_CALLERS:
            del self._left[next(iter(self._left))]
        self._left[caller] = left - (left >= 1), now
        return 0 if left >= 1 else math.ceil((1 - left) * 60 / per_minute)
