"""Stream and wait_for, which offer async work both to callers that await and to those that block."""

import asyncio
import queue
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, Generic, TypeVar

from runner.core.events import Emit, Event
from runner.net.background_loop import BackgroundLoop

T = TypeVar("T")

# One loop keeps connections open between blocking calls, and works inside a notebook, whose own loop is running.
_background = BackgroundLoop("agentrun")


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    future = _background.submit(work)
    try:
        return future.result()
    finally:
        future.cancel()


class Stream(Generic[T]):
    """Events as they happen, for `for` or `async for`. Reading starts the work, and leaving early stops it."""

    def __init__(self, start: Callable[[Emit], Coroutine[Any, Any, T]]) -> None:
        self._start: Callable[[Emit], Coroutine[Any, Any, T]] | None = start
        self._outcome: list[T] = []

    @property
    def result(self) -> T:
        if not self._outcome:
            raise RuntimeError("A stream has its result once it has been read to the end.")
        return self._outcome[0]

    def _begin(self, emit: Emit) -> Coroutine[Any, Any, T]:
        start, self._start = self._start, None
        if start is None:
            raise RuntimeError("A stream can be read only once.")
        return start(emit)

    def __iter__(self) -> Iterator[Event]:
        events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        future = _background.submit(self._begin(events.put))
        future.add_done_callback(lambda _: events.put(None))
        try:
            while (event := events.get()) is not None:
                yield event
            self._outcome.append(future.result())
        finally:
            future.cancel()

    async def __aiter__(self) -> AsyncIterator[Event]:
        # An asyncio.Queue costs several times as much for each event.
        events: deque[Event | None] = deque()
        arrived = asyncio.Event()

        def put(event: Event | None) -> None:
            if not events:
                arrived.set()
            events.append(event)

        task = asyncio.create_task(self._begin(put))
        task.add_done_callback(lambda _: put(None))
        try:
            while True:
                if not events:
                    arrived.clear()
                    await arrived.wait()
                if (event := events.popleft()) is None:
                    break
                yield event
            self._outcome.append(task.result())
        finally:
            task.cancel()
