"""Async work for callers of either kind: those that await, and those that block."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from runner.core.events import Emit, Event

T = TypeVar("T")

_loop: asyncio.AbstractEventLoop | None = None
_loop_lock = threading.Lock()


def _in_background(work: Coroutine[Any, Any, T]) -> Future[T]:
    """One loop on its own thread keeps connections open between blocking calls, and works inside a notebook."""
    global _loop
    with _loop_lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="agentrun", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loop)


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    future = _in_background(work)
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
        future = _in_background(self._begin(events.put))
        future.add_done_callback(lambda _: events.put(None))
        try:
            while (event := events.get()) is not None:
                yield event
            self._outcome.append(future.result())
        finally:
            future.cancel()

    async def __aiter__(self) -> AsyncIterator[Event]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        task = asyncio.create_task(self._begin(events.put_nowait))
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while (event := await events.get()) is not None:
                yield event
            self._outcome.append(task.result())
        finally:
            task.cancel()
