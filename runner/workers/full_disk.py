"""Waits for room when the store's disk is full, and tells the log once for all who meet it."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from runner.store.database import DiskFull, StoreError

T = TypeVar("T")
logger = logging.getLogger(__name__)
WAIT_SECONDS, PAUSE_SECONDS = 60, 1.0
# With no error for this long, there is room again.
_QUIET_SECONDS = 15


class _Outage:
    message, first, last = "", -math.inf, -math.inf


_outage = _Outage()


def report(error: DiskFull) -> None:
    """It may be called from any thread."""
    now, previous = time.monotonic(), _outage.last
    if is_new := now - previous > _QUIET_SECONDS:
        _outage.message, _outage.first = error.message, now
    _outage.last = now
    if is_new:
        logger.error(f"{error} Work waits for room.")


def raise_if_lasting() -> None:
    """For a command, which must end some time."""
    if _outage.last - _outage.first > WAIT_SECONDS and time.monotonic() - _outage.last < _QUIET_SECONDS:
        raise StoreError(_outage.message)


async def when_there_is_room(attempt: Callable[[], Awaitable[T]]) -> T:
    """Tries again for `WAIT_SECONDS`, and then raises DiskFull."""
    deadline = math.inf
    while True:
        try:
            return await attempt()
        except DiskFull as error:
            report(error)
            if time.monotonic() > (deadline := min(deadline, time.monotonic() + WAIT_SECONDS)):
                raise
        await asyncio.sleep(PAUSE_SECONDS)
