"""A limit on how often each caller may do something."""

import math
import time

_MOST_CALLERS = 100_000


class RateLimiter:
    """A minute's allowance may be used at once, and comes back evenly."""

    def __init__(self) -> None:
        self._left: dict[str, tuple[float, float]] = {}

    def retry_after(self, caller: str, most_a_minute: int) -> int:
        """0 if it may go ahead, which uses one up."""
        now = time.monotonic()
        left, then = self._left.pop(caller, (most_a_minute, now))
        left = min(most_a_minute, left + (now - then) * most_a_minute / 60)
        if len(self._left) >= _MOST_CALLERS:
            del self._left[next(iter(self._left))]
        self._left[caller] = left - (left >= 1), now
        return 0 if left >= 1 else math.ceil((1 - left) * 60 / most_a_minute)
