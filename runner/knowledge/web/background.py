"""Runs refreshes behind the answers, and lets them save their work when the process ends."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from runner.core.exit_hooks import before_thread_pools_close
from runner.core.usage import background_meter, meter
from runner.net.background_loop import BackgroundLoop

T = TypeVar("T")

# A command that gives one answer goes on fetching for the first of these, and has the second for saving.
_SECONDS_AT_EXIT, _SECONDS_TO_SAVE = 5, 10
NO_ANSWER_YET = "it had not answered when agentrun ended"

# A thread of its own, since a chat's event loop stands still between messages.
_background = BackgroundLoop("agentrun-web")
_running: set[Future[None]] = set()
_ending = threading.Event()


class Paused(Exception):
    """Time is up for now."""


def is_ending() -> bool:
    return _ending.is_set()


async def until_paused(work: Awaitable[T], should_pause: Callable[[], bool]) -> T:
    """Raises Paused. Cancelling the caller instead would leave it no time to save."""
    task = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([task], timeout=0.1))[0]:
            if should_pause():
                raise Paused
        return task.result()
    finally:
        task.cancel()


def start(work: Coroutine[Any, Any, None]) -> Future[None]:
    """What `work` pays for is charged to the caller's agent, and held to its caps."""

    async def charged() -> None:
        meter.set(background_meter.get())
        await work

    before_thread_pools_close(finish)
    _running.add(future := _background.submit(charged()))
    future.add_done_callback(_running.discard)
    return future


def finish(seconds: float = _SECONDS_AT_EXIT) -> None:
    """Waits for the refreshes, and then has those that are left save what they have."""
    if late := wait(_running.copy(), seconds).not_done:
        _ending.set()
        wait(late, _SECONDS_TO_SAVE)
        _ending.clear()
