"""WriteQueue, which keeps an event loop's writes in order while one of them waits."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from runner.core.cancellation import wait_until_done

T = TypeVar("T")
# Waits for a future, and holds a cancellation back until the write is over.
Wait = Callable[[asyncio.Future[Any]], Awaitable[None]]


class WriteQueue:
    """A write that was asked for is carried out, even if its task is cancelled: it may record a payment."""

    def __init__(self) -> None:
        self._last: dict[asyncio.AbstractEventLoop, asyncio.Future[None]] = {}

    async def run(self, write: Callable[[Wait], Awaitable[T]]) -> T:
        """With nothing to wait for, this does not yield to the loop."""
        loop = asyncio.get_running_loop()
        earlier, mine = self._last.get(loop), loop.create_future()
        self._last[loop] = mine
        cancellations: list[asyncio.CancelledError] = []

        async def wait(future: asyncio.Future[Any]) -> None:
            if cancellation := await wait_until_done(future):
                cancellations.append(cancellation)

        try:
            if earlier:
                await wait(earlier)
            return await write(wait)
        finally:
            mine.set_result(None)
            if self._last[loop] is mine:
                del self._last[loop]
            if cancellations:
                raise cancellations[0]
